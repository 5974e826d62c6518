"""Lists to pick from: an agent's incidents, and all agents."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.events import Incident
from collectors.snapshot import AgentView
from tui import keys
from tui.dialogs.dialog import CLOSE, Dialog
from tui.dialogs.pages import EvidencePage
from tui.link import Link
from tui.look import BOLD, MUTED, hint, line
from tui.panel import Drawing, Panel, Room, Scene
from tui.panels.agents import overview_rows, urgency
from tui.panels.incidents import NO_INCIDENTS, incident_row, incident_story
from tui.rows import Rows


def _identity(incident: Incident) -> object:
    return incident.kind, incident.session, incident.number


class _ListPage(Dialog):
    DEFAULT_CLASSES = "-list"

    def rows_that_fit(self, count: int) -> int:
        return max(min(count, self.room_for_body - 1), 1)


class IncidentsPage(_ListPage):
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
        return Drawing([NO_INCIDENTS] if incident is None else incident_story(incident, room.width))

    def on_rows_moved(self) -> None:
        self._story.redraw()

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None and self.is_active:
            self.app.push_screen(EvidencePage(self.link, self.scene, self._rows.current))


class OverviewPage(_ListPage):
    """Worst first when it opens. The order then holds still, so that Enter picks what the eye did."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.OVERVIEW.key, "close")]

    def __init__(self, link: Link, scene: Scene, pick: Callable[[str], None]) -> None:
        super().__init__(link, scene)
        self._pick = pick
        self._order = [agent.view.name for agent in sorted(scene.snapshot.agents, key=urgency)]
        self._rows: Rows[AgentView] = Rows(lambda views, width: overview_rows(views, width, self.scene.now))

    def heading(self) -> Content:
        return line(("Agents", BOLD), (f" {len(self.scene.snapshot.agents)}, worst first", MUTED))

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Show", "focused.choose"), CLOSE]

    def parts(self) -> ComposeResult:
        yield self._rows

    def redraw(self) -> None:
        views = {agent.view.name: agent.view for agent in self.scene.snapshot.agents}
        self._order = [name for name in dict.fromkeys([*self._order, *views]) if name in views]
        held = self._rows.current
        cursor = self._order.index(held.name) if held and held.name in views else None
        self._rows.show([views[name] for name in self._order], cursor)
        self._rows.styles.height = self.rows_that_fit(len(views))
        super().redraw()

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None:
            self._pick(self._rows.current.name)
            self.action_close()
