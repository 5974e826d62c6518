"""The breaker: its state, its strikes, its budget and what it has done."""

import math

from textual.content import Content

from breaker.settings import Mode
from breaker.views import Action, Phase, StepResult
from collectors.model.phrases import clock, sentence
from tui import keys
from tui.look import (
    BLANK,
    BOLD,
    CRITICAL,
    DONE,
    FAILED,
    GOOD,
    MUTED,
    PLAIN,
    SKIPPED,
    WARNING,
    hints,
    line,
    marked,
    wrapped,
)
from tui.panel import Drawing, Room, Scene
from tui.panels.events import UNSEEN, is_unseen

_MOST_PIPS = 5


def is_paused(scene: Scene) -> bool:
    return (scene.breaker.paused_until or 0) > scene.now


def breaker_keys(scene: Scene) -> list[keys.Key]:
    """The actions that make sense now, the most pressing first."""
    breaker, protection = scene.breaker, scene.agent.protection
    offered = {
        keys.RELEASE: breaker.phase is Phase.LOCKED,
        keys.RESUME: is_paused(scene),
        keys.PROTECT: protection is not None and (protection.needs_dashboard or not protection.is_protected),
        keys.ARM: breaker.mode is Mode.OBSERVE,
        keys.DISARM: breaker.mode is Mode.ARMED,
        keys.PAUSE: not is_paused(scene),
        keys.RESET: True,
        keys.UNDO: breaker.can_undo,
    }
    return [] if scene.snapshot.read_only else [key for key, sensible in offered.items() if sensible]


def draw_breaker(scene: Scene, room: Room) -> Drawing:
    offered = [key.hint for key in breaker_keys(scene)]
    while offered and hints([*offered, keys.BREAKER.hint]).cell_length > room.width - 2:
        offered.pop()
    lines = breaker_state(scene, room.width, room.height)
    return Drawing(lines, line(("Breaker", BOLD)), hints([*offered, keys.BREAKER.hint]))


def _standing(scene: Scene) -> Content:
    breaker = scene.breaker
    at = f"at {breaker.threshold} in a row"
    if scene.feed.simulates_breaker:
        would = {
            Phase.OPEN: ("▲ Would reset it here", WARNING),
            Phase.LOCKED: ("■ Would lock here", CRITICAL),
        }
        text, style = would.get(breaker.phase, (f"If armed: resets {at}", PLAIN))
    elif breaker.phase is Phase.OPEN:
        text, style = "▲ Resetting the agent now", WARNING
    elif breaker.phase is Phase.LOCKED:
        text, style = "■ Locked: it resets no more", CRITICAL
    elif breaker.phase is Phase.HALF_OPEN:
        text, style = (
            "▲ The reset did not help" if breaker.did_not_help else "Checking that the reset helped",
            WARNING,
        )
    else:
        text, style = (
            (f"Armed: resets {at}", GOOD) if breaker.mode is Mode.ARMED else ("Only observing", PLAIN)
        )
    return line((text, f"bold {style}"))


def breaker_state(scene: Scene, width: int, height: int) -> list[Content]:
    lines = [*wrapped(_standing(scene), width, most=2), *_counters(scene, roomy=height >= 7 and width >= 36)]
    for remark in _remarks(scene):
        if len(lines) < height:
            lines += wrapped(remark, width, most=height - len(lines))
    return lines


def _counters(scene: Scene, *, roomy: bool) -> list[Content]:
    breaker = scene.breaker
    both = {"overflow": breaker.overflow_strikes, "reasoning": breaker.reasoning_strikes}
    strikes = {label: count for label, count in both.items() if count}
    unseen = [
        line((f"{label:<11}" if roomy else f"{label} ", MUTED), UNSEEN)
        for label in both
        if is_unseen(scene.view, label, both[label])
    ]
    used, budget, threshold = breaker.resets_this_hour, breaker.max_resets_per_hour, breaker.threshold
    if roomy:
        rows = [_meter(label, count, threshold, "in a row") for label, count in strikes.items()]
        return [*rows, *unseen, *([_meter("budget", used, budget, "resets this hour")] if used else [])]
    tallies = [
        line(
            (f"{label} ", MUTED), _pips(count, threshold) if threshold <= 3 else f"{count}/{threshold} ", " "
        )
        for label, count in strikes.items()
    ]
    rows = [line(*tallies).rstrip()] if tallies else []
    return [*rows, *unseen, *([line(f"{used} of {budget} ", ("resets this hour", MUTED))] if used else [])]


def _meter(label: str, count: int, limit: int, unit: str) -> Content:
    return line(
        (f"{label:<11}", MUTED),
        _pips(count, limit),
        f"{count} of {limit} " if count <= limit else f"{count} ",
        (unit, MUTED),
    )


def _pips(count: int, limit: int) -> Content:
    if limit > _MOST_PIPS:
        return BLANK
    lit = min(count, limit)
    return line(("●" * lit, CRITICAL if lit == limit else WARNING), ("○" * (limit - lit), MUTED), " ")


def _remarks(scene: Scene) -> list[Content]:
    breaker = scene.breaker
    if scene.feed.simulates_breaker:
        return [_last_rehearsed(scene)]
    remarks = []
    if breaker.paused_until is not None and is_paused(scene):
        remarks.append((f"Paused until {clock(breaker.paused_until, scene.now)}.", WARNING))
    if scene.snapshot.read_only:
        remarks.append(("Read-only: actions are off.", WARNING))
    elif breaker.hindrance:
        remarks.append((sentence(breaker.hindrance), WARNING if breaker.mode is Mode.ARMED else MUTED))
    if breaker.mode is Mode.ARMED and any(one.open and one.doubt for one in scene.view.incidents):
        remarks.append(("Holding back: the loop is only suspected.", WARNING))
    if breaker.phase is Phase.LOCKED:
        remarks.append(("Put the cause right, then release it.", PLAIN))
    if breaker.cooldown_until is not None and breaker.cooldown_until > scene.now:
        remarks.append((f"Cooldown until {clock(breaker.cooldown_until, scene.now, seconds=True)}.", MUTED))
    if remarks:
        return [line(remark) for remark in remarks]
    return [] if breaker.mode is Mode.ARMED else [line(("It will not reset by itself.", MUTED))]


def _last_rehearsed(scene: Scene) -> Content:
    if not scene.breaker.actions:
        return line((f"Would not have reset so far, at {scene.breaker.threshold} strikes in a row.", MUTED))
    action = scene.breaker.actions[-1]
    return line(_time_of(action, scene.now), action.text)


def _time_of(action: Action, now: float) -> Content:
    return line((clock(action.time, now), MUTED), " ") if math.isfinite(action.time) else BLANK


def step_lines(result: StepResult, width: int) -> list[Content]:
    mark = SKIPPED if result.skipped else DONE if result.ok else FAILED
    word = "skipped" if result.skipped else "" if result.ok else "failed"
    outcome = ": ".join(filter(None, (word, result.detail)))
    style = CRITICAL if mark is FAILED else MUTED
    return marked(mark, line(result.step, (outcome and f"  {outcome}", style)), width)


def _action_lines(action: Action, width: int, now: float) -> list[Content]:
    lead = line(_time_of(action, now), "" if action.ok else line(FAILED, " "))
    steps = [row.pad_left(6) for result in action.results for row in step_lines(result, width - 6)]
    return [*wrapped(line(action.text), width, lead), *steps]


def action_log(scene: Scene, width: int, most: int | None = None) -> list[Content]:
    """Newest first."""
    lines: list[Content] = []
    for action in reversed(scene.breaker.actions):
        lines += _action_lines(action, width, scene.now)
        if most is not None and len(lines) > most:
            return [*lines[: max(most - 1, 1)], line(("…", MUTED))]
    return lines or [line(("Nothing done yet.", MUTED))]


def draw_actions(scene: Scene, room: Room) -> Drawing:
    lines = action_log(scene, room.width, max(room.screen_height // 12, 2)) if scene.breaker.actions else []
    return Drawing(lines, line(("Breaker log", BOLD)), keys.BREAKER.hint)
