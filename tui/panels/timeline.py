"""A replay's whole span with what happened in it, and under it the state of the playhead."""

from itertools import pairwise

from textual.content import Content

from breaker.views import USUAL_SPEED, Feature, Playhead
from collectors.model.phrases import clock, percent
from tui import keys
from tui.look import (
    ACCENT,
    BOLD,
    CRITICAL,
    FAINT,
    KEY,
    MUTED,
    WARNING,
    Mark,
    clickable,
    hint,
    hints,
    line,
    spread,
)
from tui.panel import Drawing, Room, Scene

_MARKS: dict[Feature, Mark] = {
    Feature.IDLE: ("─", FAINT),
    Feature.CALLS: ("━", ACCENT),
    Feature.FAILURE: ("✕", WARNING),
    Feature.RESET: ("↺", f"bold {ACCENT}"),
    Feature.TRIP: ("▲", f"bold {WARNING}"),
    Feature.INCIDENT: ("■", f"bold {CRITICAL}"),
}
_MEANINGS = ("idle", "calls", "failure", "reset", "would trip", "incident")
_HEAD = "●"


def legend() -> Content:
    marks = (line(mark, f" {words}") for mark, words in zip(_MARKS.values(), _MEANINGS, strict=True))
    return hints([line((_HEAD, BOLD), " playhead"), *marks])


def draw_timeline(scene: Scene, room: Room) -> Drawing:
    if (head := scene.snapshot.playhead) is None:
        return Drawing()
    first = line(("start" if head.start is None else clock(head.start, head.end), MUTED), " ")
    last = line(" ", ("end" if head.end is None else clock(head.end), MUTED))
    track = _track(head, max(room.width - first.cell_length - last.cell_length, 1))
    return Drawing([line(first, track, last), _state(head, scene.snapshot.loading, room.width)])


def _track(head: Playhead, width: int) -> Content:
    stretches = len(head.features)
    edges = [column * stretches // width for column in range(width + 1)]
    here = min(int(head.share * stretches), stretches - 1)
    cells = []
    for start, end in pairwise(edges):
        feature = max(head.features[start:end], default=Feature.IDLE)
        symbol, style = _MARKS[feature]
        if start <= here < end:
            symbol, style = _HEAD, style if feature > Feature.CALLS else BOLD
        elif start > here and feature is Feature.CALLS:
            style = MUTED
        seek = f"screen.seek_within({start / stretches}, {end / stretches})"
        cells.append(clickable(line((symbol, style)), seek))
    return line(*cells)


def _state(head: Playhead, loading: tuple[str, float] | None, width: int) -> Content:
    when = "no times" if head.time is None else clock(head.time, 0, seconds=True)
    left = line(
        clickable(line(("▶" if head.playing else "‖", f"bold {WARNING}"), " "), keys.PLAY.action),
        clickable(line((when, BOLD)), keys.GO_TO.action),
        (f"  {head.seen:,} of {head.total:,}", MUTED),
        (f"  reading {loading[0]} {percent(loading[1])}" if loading else "", ACCENT),
    )
    speed = f"{head.speed}×" if head.time is not None else f"{head.speed / USUAL_SPEED:.2g}/s"
    slower, faster = (clickable(line((key.key, KEY)), key.action) for key in (keys.SLOWER, keys.FASTER))
    offered = [
        hint(keys.PLAY.key, "Pause" if head.playing else "Play", keys.PLAY.action),
        line(slower, f" {speed} ", faster),
        hint(keys.SKIP_IDLE.key, "Skips idle" if head.skips_idle else "Plays idle", keys.SKIP_IDLE.action),
    ]
    while offered and left.cell_length + hints(offered).cell_length >= width:
        offered.pop()
    return spread(left, hints(offered), width)
