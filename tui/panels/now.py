"""What the agent is doing at this moment, and how hard it has been working."""

from collections import Counter
from itertools import pairwise
from statistics import median

from textual.content import Content

from collectors.health.pace import Trended, pace_of
from collectors.model.events import CALLS
from collectors.model.makeup import RESULT
from collectors.model.phrases import duration, percent, rounded
from collectors.model.text import one_line
from collectors.model.views import Activity, AgentView
from tui.look import ACCENT, BOLD, MUTED, PLAIN, WARNING, Part, joined, line
from tui.panel import Scene
from tui.panels.table import took

_LEVELS = "▁▂▃▄▅▆"
_SPINNER = "◐◓◑◒"
_HABIT_CALLS = 30
_LONG_S = 300.0
_LONG_TIMES_USUAL = 3


def doing(scene: Scene) -> Content:
    view, now = scene.view, scene.now
    if view.doing is None or view.doing.activity is Activity.SLEEPING:
        return _idle(view, now)
    what = {Activity.COMPACTING: "Compacting", Activity.IN_TOOL: f"Running {_running(view) or 'a tool'}"}
    is_late = is_overdue(scene)
    if is_late:  # a run that was ended there leaves the same trace
        what[Activity.AWAITING] = "No answer from the model"
    seconds = max(now - view.doing.since, 0)
    elapsed = f"{seconds:.0f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:02.0f} s"
    spinner = _SPINNER[int(now) % len(_SPINNER)]
    said = f"{spinner} {what.get(view.doing.activity, 'Waiting for the model')} for {elapsed}"
    return line((said, f"bold {WARNING}" if is_late else ACCENT))


def _running(view: AgentView) -> str:
    """The tools of the last call whose results are not in yet."""
    call = next((one for one in reversed(view.events) if one.kind in CALLS and not one.subagent), None)
    asked = Counter(call.tools or ()) if call else Counter[str]()
    done = Counter(one.what.removesuffix(RESULT) for one in (call and call.added) or () if one.is_result)
    return one_line(", ".join(asked - done or asked), 40)


def is_overdue(scene: Scene) -> bool:
    """Whether it has been at one thing, or silent, for far longer than it usually is."""
    view = scene.view
    since = view.doing.since if view.doing else view.last_record_at
    is_expected = (
        view.doing.activity is not Activity.SLEEPING if view.doing else not view.harness or view.process
    )
    if since is None or not is_expected or (not scene.feed.follows and view.doing is None):
        return False
    times = [event.time for event in view.events[-_HABIT_CALLS:] if event.time is not None]
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    usual_s = median(gaps[len(gaps) * 3 // 4 :]) if gaps else None
    return scene.now - since > max(_LONG_S, _LONG_TIMES_USUAL * (usual_s or 0)) and (
        usual_s is not None or view.doing is not None
    )


def _idle(view: AgentView, now: float) -> Content:
    if view.last_record_at is None:
        return line()
    quiet_s = now - view.last_record_at
    return line(
        ("Idle" if view.doing or view.harness else "Quiet") + f" for {duration(quiet_s)}"
        if quiet_s >= 60
        else ""
    )


def rates(scene: Scene, width: int) -> Content:
    """As many as fit. The trends give way first."""
    pace = pace_of(scene.view.events, scene.now, has_earlier=scene.view.events_before > 0)
    facts: list[tuple[str, str, Trended | None]] = []
    if pace.calls:
        facts.append((f"{pace.calls.value:,.0f}", "calls/h", pace.calls))
    if pace.tokens:
        facts.append((rounded(pace.tokens.value), "tokens/h", pace.tokens))
    if pace.latency_s:
        facts.append((took(pace.latency_s.value), "a call", pace.latency_s))
    if pace.cached_share is not None:
        facts.append((percent(pace.cached_share), "cached", None))
    if pace.cost_usd:
        facts.append((f"${pace.cost_usd:,.2f}/h", "", None))
    for trends in reversed(range(len(facts) + 1)):
        text = joined("  ", (_fact(*fact, with_trend=at < trends) for at, fact in enumerate(facts)))
        if text.cell_length <= width:
            return text
    return joined("  ", (_fact(*fact, with_trend=False) for fact in facts))


def _fact(figure: str, unit: str, trend: Trended | None, *, with_trend: bool) -> Content:
    parts: list[Part] = [(figure, f"{BOLD} {PLAIN}"), (unit and f" {unit}", MUTED)]
    if trend is not None and with_trend:
        top = max(value or 0 for value in trend.trend) or 1
        levels = (_LEVELS[round((value or 0) / top * (len(_LEVELS) - 1))] for value in trend.trend)
        parts += [" ", ("".join(levels), f"{ACCENT} 70%")]
    return line(*parts)
