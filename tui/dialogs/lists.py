"""Lists to pick from: an agent's incidents, its sessions, and all agents."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from breaker.views import AgentSnapshot
from collectors.model.events import Incident
from collectors.model.views import AgentView
from tui import keys
from tui.dialogs.dialog import CLOSE, Dialog
from tui.dialogs.evidence import EvidencePage
from tui.link import Link
from tui.look import BOLD, MUTED, hint, line, wrapped
from tui.panel import Drawing, Panel, Room, Scene
from tui.panels.agents import urgency
from tui.panels.incidents import incident_row, incident_story, no_incidents
from tui.panels.overview import Branch, Columns, agent_summary, branches, session_row
from tui.rows import Rows


def _identity(incident: Incident) -> object:
    return incident.kind, incident.session, incident.number


class ListPage(Dialog):
    DEFAULT_CLASSES = "-list"

    def rows_that_fit(self, count: int) -> int:
        return max(min(count, self.room_for_body - 1), 1)


class IncidentsPage(ListPage):
    ROWS_BELOW_BODY = 8
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.INCIDENTS.key, "close")]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._rows: Rows[Incident] = Rows(self._draw_rows)
        self._story = Panel(self.draw, id="story")

    def heading(self) -> Content:
        return self.about_agent("Incidents")

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Evidence", "focused.choose"), CLOSE]

    def parts(self) -> ComposeResult:
        yield self._rows
        yield self._story

    def redraw(self) -> None:
        newest_first, held = self.scene.view.incidents[::-1], self._rows.current
        same = (index for index, one in enumerate(newest_first) if held and _identity(one) == _identity(held))
        self._rows.show(newest_first, next(same, None))
        self._rows.styles.height = self.rows_that_fit(len(newest_first))
        super().redraw()

    def _draw_rows(self, incidents: Sequence[Incident], width: int) -> list[Content]:
        return [incident_row(incident, width, self.scene.now) for incident in incidents]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        incident = self._rows.current
        return Drawing(
            no_incidents(scene.view, room.width) if incident is None else incident_story(incident, room.width)
        )

    def on_rows_moved(self) -> None:
        self._story.redraw()

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None and self.is_active:
            self.app.push_screen(EvidencePage(self.link, self.scene, self._rows.current))


def _worst_first(agent: AgentSnapshot) -> tuple[int, str, str]:
    return urgency(agent), agent.view.harness or "", agent.view.project or ""


class OverviewPage(ListPage):
    """Worst first when it opens. The order then holds still, so that Enter picks what the eye did."""

    DEFAULT_CLASSES = "-full"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys.OVERVIEW.key, "close"),
        *keys.bindings([keys.SESSIONS]),
    ]

    def __init__(
        self, link: Link, scene: Scene, pick: Callable[[str], None], open_sessions: Callable[[], None]
    ) -> None:
        super().__init__(link, scene)
        self._pick, self._open_sessions = pick, open_sessions
        self._order = [agent.view.name for agent in sorted(scene.snapshot.agents, key=_worst_first)]
        self._rows: Rows[AgentView] = Rows(self._draw_rows)
        self._summary = Panel(self.draw, id="summary")

    def heading(self) -> Content:
        return line(("Agents", BOLD), (f" {len(self.scene.snapshot.agents)}, worst first", MUTED))

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Show", "focused.choose"), keys.SESSIONS.hint, CLOSE]

    def parts(self) -> ComposeResult:
        yield Panel(self._draw_heading, id="heading")
        yield self._rows
        yield self._summary

    def redraw(self) -> None:
        views = {agent.view.name: agent.view for agent in self.scene.snapshot.agents}
        self._order = [name for name in dict.fromkeys([*self._order, *views]) if name in views]
        held = self._rows.current
        cursor = self._order.index(held.name) if held and held.name in views else None
        self._rows.show([views[name] for name in self._order], cursor)
        super().redraw()

    def _draw_heading(self, scene: Scene, room: Room) -> Drawing:
        # The rows have a column more than this panel's padding leaves it.
        return Drawing([Columns.of(self._rows.items, room.width + 1).heading()])

    def _draw_rows(self, views: Sequence[AgentView], width: int) -> list[Content]:
        columns = Columns.of(self._rows.items, width)
        return [columns.row(view, self.scene.now) for view in views]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        view = self._rows.current
        return Drawing(agent_summary(view, room.width) if view else ())

    def on_rows_moved(self) -> None:
        self._summary.redraw()

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None:
            self._pick(self._rows.current.name)
            self.action_close()

    def action_sessions(self) -> None:
        self.on_rows_chosen()
        self.app.call_later(self._open_sessions)


class SessionsPage(ListPage):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.SESSIONS.key, "close")]

    def __init__(self, link: Link, scene: Scene, narrow_to: Callable[[str], None]) -> None:
        super().__init__(link, scene)
        self._narrow_to = narrow_to
        self._rows: Rows[Branch] = Rows(
            lambda some, width: [session_row(branch, width, self.scene.now) for branch in some]
        )

    def heading(self) -> Content:
        return self.about_agent("Sessions")

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Its calls", "focused.choose"), CLOSE] if self._rows.items else [CLOSE]

    def parts(self) -> ComposeResult:
        yield Panel(self.draw, id="heading")
        yield self._rows

    def redraw(self) -> None:
        tree, held = list(branches(self.scene.view.sessions)), self._rows.current
        same = (index for index, (_, session) in enumerate(tree) if held and session.id == held[1].id)
        self._rows.show(tree, next(same, None))
        self._rows.styles.height = self.rows_that_fit(len(tree) + 1) - 1
        super().redraw()

    def draw(self, scene: Scene, room: Room) -> Drawing:
        said = (
            "Newest first; a subagent is under its parent."
            if self._rows.items
            else "No session is on record."
        )
        return Drawing(wrapped(line((said, MUTED)), room.width))

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None:
            self._narrow_to(self._rows.current[1].id)
            self.action_close()
