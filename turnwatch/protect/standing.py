"""Is this agent protected right now? Every command and the dashboard get their answer here."""

import shlex
from collections.abc import Sequence

from breaker.settings import Mode
from breaker.views import BreakerView, Phase, Protection
from collectors.model.phrases import clock
from collectors.model.text import one_line
from turnwatch.protect.watchers import Watcher


def protection_of(
    name: str, breaker: BreakerView, digest: str, watchers: Sequence[Watcher], now: float
) -> Protection:
    """`breaker` is as the asker sees it, with the config that has this digest. A watcher may use another."""
    quoted, is_armed = shlex.quote(one_line(name)), breaker.mode is Mode.ARMED
    unarmed = f"The breaker only observes: `turnwatch protect {quoted}` arms it."
    held = []
    if breaker.phase is Phase.LOCKED:
        release = f"Put the cause right, then run `turnwatch breaker release {quoted}`."
        held.append(f"The breaker is locked. {breaker.hindrance or release}")
    if breaker.paused_until is not None:
        held.append(f"The breaker is paused until {clock(breaker.paused_until, now)}.")
    answers = []
    for watcher in (one for one in watchers if name in one.agents):
        cover = watcher.agents[name]
        acts = cover.is_armed and (is_armed or watcher.digest != digest)
        faults = [*held, *(cover.faults if acts else [unarmed])]
        why = " ".join([*(faults or _assurances(watcher)), *filter(None, [watcher.remark])])
        answers.append(Protection(not faults, why, watcher.is_dashboard))
    if answers:
        return max(answers, key=lambda one: (one.is_protected, not one.needs_dashboard))
    start = "starts a watcher" if is_armed else "arms its breaker and starts a watcher"
    hindrance = [breaker.hindrance] if is_armed and breaker.hindrance and not held else []
    return Protection(
        False, " ".join([f"Nothing is watching: `turnwatch protect {quoted}` {start}.", *held, *hindrance])
    )


def _assurances(watcher: Watcher) -> list[str]:
    who = "only while the dashboard is open" if watcher.is_dashboard else f"by process {watcher.pid}"
    return [f"It is armed, and watched {who}.", *([] if watcher.has_alerts else ["No alerts are set up."])]
