"""The widget behind every panel. It is given a scene, and draws it in the room that it has."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from textual.content import Content
from textual.dom import DOMNode
from textual.widgets import Static

from breaker.views import AgentSnapshot, BreakerView, Feed, Snapshot
from collectors.model.events import Incident
from collectors.model.views import AgentView, Status, Verdict
from tui.look import BLANK, stacked

TALL_ROWS = 36
_BORDER_ROWS = 2
NOBODY = AgentSnapshot(AgentView("", Verdict(Status.UNKNOWN, "", "")), BreakerView())


class Scene(Struct, frozen=True):
    """One moment, seen from one agent."""

    snapshot: Snapshot
    agent: AgentSnapshot = NOBODY
    dismissed: frozenset[object] = frozenset()  # incidents that are over, by `key_of`

    @property
    def view(self) -> AgentView:
        return self.agent.view

    @property
    def breaker(self) -> BreakerView:
        return self.agent.breaker

    @property
    def now(self) -> float:
        return self.snapshot.now

    @property
    def feed(self) -> Feed:
        return self.snapshot.feed

    def moved_to(self, snapshot: Snapshot) -> "Scene":
        """The same agent at another moment, or as it was last seen if it has gone."""
        same = (agent for agent in snapshot.agents if agent.view.name == self.view.name)
        return Scene(snapshot, next(same, self.agent), self.dismissed)

    def key_of(self, incident: Incident) -> object:
        return self.view.name, incident.kind, incident.start or incident.number


class Room(Struct, frozen=True):
    width: int
    height: int  # means nothing to a panel that grows with its text
    screen_height: int


class Drawing(Struct, frozen=True):
    lines: Sequence[Content] = ()
    title: Content = BLANK
    subtitle: Content = BLANK
    tone: str = ""  # a class for the stylesheet


def same_lines(old: Sequence[Content], new: Sequence[Content]) -> bool:
    # Content's own equality ignores styles.
    return len(old) == len(new) and all(map(Content.is_same, old, new))


class Panel(Static):
    """Repaints only when its drawing changes, which keeps an idle screen still."""

    def __init__(self, draw: Callable[[Scene, Room], Drawing], *, id: str, classes: str = "") -> None:
        super().__init__(id=id, classes=classes, markup=False)
        self.auto_links = False
        self._draw = draw
        self._scene: Scene | None = None
        self._drawing = Drawing()

    def show(self, scene: Scene) -> None:
        self._scene = scene
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self._scene is None or not all(node.display for node in self._lineage()):
            return
        terminal = self.app.size
        room = Room(self.size.width or terminal.width, self.size.height, terminal.height)
        old, new = self._drawing, self._draw(self._scene, room)
        self._drawing = new
        if not same_lines(old.lines, new.lines):
            self.update(stacked(new.lines), layout=False)
        if self.has_class("optional"):  # a box with nothing to say gives up its room
            self.set_class(not new.lines, "-blank")
            self.styles.height = len(new.lines) and len(new.lines) + _BORDER_ROWS
        elif (height := self.styles.base.height) is not None and height.is_auto:
            # Stated outright: Textual keeps a stale automatic height if a layout was already due.
            self.styles.height = len(new.lines) + self.styles.gutter.height
        if not same_lines((old.title, old.subtitle), (new.title, new.subtitle)):
            self.border_title, self.border_subtitle = new.title or None, new.subtitle or None
        if old.tone != new.tone:
            self.set_classes((self.classes - {old.tone}) | ({new.tone} - {""}))

    def _lineage(self) -> list[DOMNode]:
        return [node for node in self.ancestors_with_self if node is not self.app]
