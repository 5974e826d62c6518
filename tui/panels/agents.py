"""Every agent's state at a glance: the bar along the top."""

from collections import Counter
from collections.abc import Sequence

from textual.content import Content

from breaker.settings import Mode
from breaker.views import AgentSnapshot
from collectors.model.phrases import clock
from collectors.model.views import AgentView, Status
from tui import keys
from tui.look import (
    BLANK,
    GOOD,
    KEY,
    MUTED,
    STATUS_MARKS,
    WARNING,
    clickable,
    fit,
    joined,
    line,
    spread,
)
from tui.panel import NOBODY, Drawing, Room, Scene
from tui.panels.events import call_count
from tui.panels.sources import troubled

_WORST_FIRST = (Status.CRITICAL, Status.WARNING, Status.UNKNOWN, Status.HEALTHY)
_NAME_WIDTH = 22


def urgency(agent: AgentSnapshot) -> int:
    """Lowest for the worst. An app that never called a model comes last, whatever is wrong with its logs."""
    status = agent.view.verdict.status
    if status is Status.UNKNOWN and not call_count(agent.view):
        return len(_WORST_FIRST) + (not troubled(agent.view))
    return _WORST_FIRST.index(status)


def first_to_show(agents: Sequence[AgentSnapshot]) -> AgentSnapshot:
    """The worst of those that have a verdict to show."""
    return min(
        agents, key=lambda one: (one.view.verdict.status is Status.UNKNOWN, urgency(one)), default=NOBODY
    )


def draw_agents(scene: Scene, room: Room) -> Drawing:
    snapshot = scene.snapshot
    views = [agent.view for agent in snapshot.agents]
    brand = line((" turnwatch ", KEY), " ") if room.width >= 60 else line()
    badge = _badge(scene, room.width)
    width = room.width - brand.cell_length - badge.cell_length - 1
    chosen = next((index for index, view in enumerate(views) if view.name == scene.view.name), 0)
    shown = _tabs_that_fit(views, chosen, width)
    tabs = joined("", (_tab(views[index], index, index == chosen) for index in shown))
    if len(shown) == len(views):
        return Drawing([spread(brand + tabs, badge, room.width)])
    more = clickable(line((f" +{len(views) - len(shown)}", MUTED)), keys.OVERVIEW.action)
    return Drawing([spread(brand + tabs + more, badge, room.width), _crowd(views, chosen, room.width)])


def _protection(scene: Scene, width: int) -> Content:
    if (protection := scene.agent.protection) is None or width < 70:
        return BLANK
    if not protection.is_protected:
        style = f"bold {WARNING}" if scene.breaker.mode is Mode.ARMED else MUTED
        return clickable(line(("UNPROTECTED", style), "  "), keys.BREAKER.action)
    return line(("PROTECTED WHILE OPEN" if protection.needs_dashboard else "PROTECTED", f"bold {GOOD}"), "  ")


def _badge(scene: Scene, width: int) -> Content:
    snapshot = scene.snapshot
    if not scene.feed.follows or snapshot.loading:
        return line((f" {snapshot.badge} ", f"bold {WARNING} reverse"), " ")
    return line(
        _protection(scene, width),
        ("READ-ONLY  " if snapshot.read_only else "", f"bold {WARNING}"),
        (snapshot.badge, KEY),
        (f" {clock(scene.now)} " if snapshot.badge else "", MUTED),
    )


def short_name(name: str, width: int) -> Content:
    """Cut in the middle: long names tend to share their beginnings and differ at their ends."""
    text = line(name)
    if text.cell_length <= width:
        return text
    return fit(fit(text, width - width // 3) + text[-(width // 3) :], width)


def _tab(view: AgentView, index: int, chosen: bool) -> Content:
    name = short_name(view.name, _NAME_WIDTH).stylize("bold underline" if chosen else MUTED)
    tab = line(" ", STATUS_MARKS[view.verdict.status], " ", name, " ")
    return clickable(
        tab.stylize_before("on $block-cursor-background") if chosen else tab, f"screen.pick({index})"
    )


def _tabs_that_fit(views: Sequence[AgentView], chosen: int, width: int) -> range:
    """The page of tabs that holds the chosen one. Pages stay put while the choice moves within them."""
    widths = [min(line(view.name).cell_length, _NAME_WIDTH) + 4 for view in views]
    if sum(widths) <= width:
        return range(len(views))
    start = used = 0
    for index, tab_width in enumerate(widths):
        if used + tab_width > width - len(f" +{len(views)}") and index > start:
            if index > chosen:
                return range(start, index)
            start, used = index, 0
        used += tab_width
    return range(start, len(views))


def _crowd(views: Sequence[AgentView], chosen: int, width: int) -> Content:
    """A symbol for each agent, when there is no room for all their names."""
    counts = Counter(view.verdict.status for view in views)
    statuses = [status for status in _WORST_FIRST if counts[status]]
    tally = joined("  ", (line(STATUS_MARKS[s], f" {counts[s]} ", (s, MUTED)) for s in statuses))
    if tally.cell_length + len(views) + 4 > width:
        tally = joined("  ", (line(STATUS_MARKS[s], f" {counts[s]}") for s in statuses))
    symbols = []
    for index, view in enumerate(views[:width]):
        symbol, style = STATUS_MARKS[view.verdict.status]
        mark = line((symbol, f"{style} reverse" if index == chosen else style))
        symbols.append(clickable(mark, f"screen.pick({index})"))
    gap = " " if 2 * len(views) + tally.cell_length + 4 <= width else ""
    return spread(line(" ", joined(gap, symbols)), clickable(tally + " ", keys.OVERVIEW.action), width)
