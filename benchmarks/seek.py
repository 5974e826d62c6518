"""How long a replay takes to show any moment of 500,000 events: `python benchmarks/seek.py`."""

import random
import statistics
import time

from breaker.settings import BreakerSettings
from collectors.model.events import Event, Evidence, Kind, ResetCause
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView, Status, Verdict
from turnwatch.config.model import AgentConfig
from turnwatch.replay.player import Player
from turnwatch.replay.track import Track

EVENTS = 500_000
SEEKS = 200
_CYCLE = 200  # calls from one reset to the next; the last three overflow


def _event(index: int) -> Event:
    step, at = index % _CYCLE, 1_700_000_000.0 + index * 20
    evidence = (Evidence("/logs/agent-out.log", "a line of the log", index + 1),)
    if step == _CYCLE - 1:
        return Event(Kind.CONTEXT_RESET, "by the harness", at, index, evidence, cause=ResetCause.FULL)
    kind = Kind.CONTEXT_OVERFLOW if step >= _CYCLE - 4 else Kind.PREMATURE_END if step % 50 == 7 else Kind.OK
    return Event(kind, "a call", at, index, evidence, prompt_tokens=20_000 + step * 920, window=200_000)


def measure() -> dict[str, float]:
    """A seek is from the click to the finished snapshot. Painting it costs what it does live."""
    events = [_event(index) for index in range(EVENTS)]
    agent = AgentConfig(AgentSpec("agent"), BreakerSettings())
    began = time.perf_counter()
    track = Track(agent, events, AgentView("agent", Verdict(Status.UNKNOWN, "", "")))
    index_s = time.perf_counter() - began
    player, dice, taken_ms = Player(track, track.end), random.Random(0), []
    for _ in range(SEEKS):
        share = dice.random()
        began = time.perf_counter()
        player.seek_within(share, share)
        shown, playhead = track.at(player.place), player.playhead()
        taken_ms.append((time.perf_counter() - began) * 1000)
        if sum(shown.view.counts.values()) != playhead.seen:
            raise AssertionError("the view is not that of the playhead")
    return {"index_s": index_s, "seek_median_ms": statistics.median(taken_ms), "seek_worst_ms": max(taken_ms)}


def main() -> None:
    for name, value in measure().items():
        print(f"{name:<16}{value:8.1f}")


if __name__ == "__main__":
    main()
