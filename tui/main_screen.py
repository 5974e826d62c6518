"""The main screen. It answers, top to bottom: is it healthy, why not, what do I do.

A page is imported when it is first opened, so that the first picture does not wait for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message

from breaker.views import Snapshot
from collectors.model.events import Event
from collectors.model.views import Status
from tui import keys
from tui.calls import Calls
from tui.controls import Controls
from tui.dialogs.dialog import Dialog
from tui.feed import Feed
from tui.link import Link
from tui.panel import NOBODY, Drawing, Panel, Room, Scene
from tui.panels.agents import draw_agents, first_to_show
from tui.panels.breaker import draw_actions, draw_breaker
from tui.panels.context import draw_context
from tui.panels.filling import draw_filling
from tui.panels.footer import draw_footer
from tui.panels.incidents import draw_incidents
from tui.panels.sources import draw_sources
from tui.panels.verdict import draw_banners, draw_verdict
from tui.panels.vitals import draw_vitals, draw_vitals_line
from tui.panels.welcome import LOOKING, draw_failure, draw_welcome

_SIDE_PANELS = {
    "sources": draw_sources,
    "incidents": draw_incidents,
    "filling": draw_filling,
    "actions": draw_actions,
}
_NOT_YET = Snapshot(now=0, agents=(), badge="")


_ANY_ROOM = Room(40, 1, 1)


def _apart_from_others(scene: Scene) -> object:
    """All that the panels below the top bar depend on, to the minute: busy neighbours cost them nothing."""
    snapshot = scene.snapshot
    return (
        scene.agent,
        scene.dismissed,
        len(snapshot.agents),
        replace(snapshot, agents=(), notices=(), now=snapshot.now // 60),
    )


class MainScreen(Controls):
    DEFAULT_CLASSES = "-empty"
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings([*keys.LOOKING, keys.REPLAY, keys.HELP]),
        Binding("right", "step_agent(1)"),
        Binding("left,shift+tab", "step_agent(-1)"),
        *(Binding(str(index + 1), f"pick({index})") for index in range(9)),
    ]

    @dataclass
    class ReplayWanted(Message):
        agent: str
        at: Event | None

    def __init__(self, link: Link) -> None:
        super().__init__(link, Scene(_NOT_YET))
        self._agents = Panel(draw_agents, id="agents")
        self._verdict = Panel(draw_verdict, id="verdict", classes="box")
        self._calls = Calls()
        self._side = Vertical(id="lower-side")
        self._settled = False
        self._failure: str | None = None

    def compose(self) -> ComposeResult:
        yield self._agents
        yield self._verdict
        yield Panel(draw_banners, id="banners")
        yield Panel(self._draw_welcome, id="welcome")
        with Horizontal(id="upper"):
            yield Panel(draw_context, id="context", classes="box")
            with Vertical(id="upper-side"):
                yield Panel(draw_breaker, id="breaker", classes="box")
                yield Panel(draw_vitals, id="vitals", classes="box")
        yield Panel(draw_vitals_line, id="vitals-line")
        with Horizontal(id="lower"):
            yield self._calls
            with self._side:
                for name, draw in _SIDE_PANELS.items():
                    yield Panel(draw, id=name, classes="box optional")
        yield from self._foot()

    def _foot(self) -> ComposeResult:
        yield Panel(draw_footer, id="keys")

    def on_mount(self) -> None:
        feed = Feed(self)
        self.link.start(self, feed.publish, self.show_failure)
        if (first := feed.wait_for_first()) is not None:
            self.show(first)

    def commands(self) -> list[keys.Key]:
        acting = () if self.scene.snapshot.read_only else keys.ACTING
        return [*keys.LOOKING, keys.REPLAY, *acting, keys.HELP]

    def _draw_welcome(self, scene: Scene, room: Room) -> Drawing:
        if self._failure is not None:
            return draw_failure(self._failure, room)
        return LOOKING if scene.snapshot is _NOT_YET else draw_welcome(scene, room)

    def show_failure(self, reason: str) -> None:
        self._failure = reason
        if self.scene.agent is not NOBODY:
            self.tell(reason, "error")
        self.redraw()

    def show(self, snapshot: Snapshot) -> None:
        """Shows the worst agent, until the first verdicts are in or the user touches something."""
        self._warn_past_a_replay(snapshot)
        name, agents = self.scene.view.name, snapshot.agents
        chosen = next((agent for agent in agents if agent.view.name == name), None)
        if chosen is None and self.scene.agent is not NOBODY:
            self.tell(f"{name} is no longer watched.", "warning")
        self._settled |= chosen is not None and not self.is_active
        if chosen is None or not self._settled:
            chosen = first_to_show(agents)
        judged = any(agent.view.verdict.status is not Status.UNKNOWN for agent in agents)
        self._settled |= judged and all(agent.view.reading is None for agent in agents)
        self._turn_to(Scene(snapshot, chosen))

    def _warn_past_a_replay(self, snapshot: Snapshot) -> None:
        """A replay hides this screen, so an agent that turns critical meanwhile is announced."""
        if not any(isinstance(screen, MainScreen) and screen is not self for screen in self.app.screen_stack):
            return
        before = {agent.view.name: agent.view.verdict.status for agent in self.scene.snapshot.agents}
        for view in (agent.view for agent in snapshot.agents):
            if view.verdict.status is Status.CRITICAL and before.get(view.name) is not Status.CRITICAL:
                self.tell(f"Live, {view.name}: {view.verdict.headline} Press p to go back.", "error")

    def _turn_to(self, scene: Scene) -> None:
        old, self.scene = self.scene, replace(scene, dismissed=self.scene.dismissed)
        if _apart_from_others(old) == _apart_from_others(self.scene):
            self._agents.show(self.scene)
            self._verdict.show(self.scene)
        else:
            self.redraw()

    def redraw(self) -> None:
        if (is_empty := self.scene.agent is NOBODY) != self.has_class("-empty"):
            # The class only shows and hides the top level, and styling every widget again is slow.
            self.set_class(is_empty, "-empty", update=False)
            self.app.stylesheet.update_nodes(self.children)
        self.set_class(not (self.scene.view.chart or self.scene.agent is NOBODY), "-no-chart")
        has_side = any(draw(self.scene, _ANY_ROOM).lines for draw in _SIDE_PANELS.values())
        self._side.set_class(not has_side, "-blank")
        self._calls.show(self.scene)
        super().redraw()
        if self.focused is None:
            self.set_focus(self._calls.rows)

    def on_key(self) -> None:
        self._settled |= self.scene.agent is not NOBODY

    def on_mouse_down(self) -> None:
        self.on_key()

    def on_rows_moved(self) -> None:
        self.on_key()

    def on_rows_chosen(self) -> None:
        self.action_evidence()

    def pick_named(self, name: str) -> None:
        for index, agent in enumerate(self.scene.snapshot.agents):
            if agent.view.name == name:
                self.action_pick(index)

    def action_pick(self, index: int) -> None:
        snapshot = self.scene.snapshot
        if index < len(snapshot.agents):
            self._settled = True
            self.scene = Scene(snapshot, snapshot.agents[index], self.scene.dismissed)
            self.redraw()

    def action_step_agent(self, step: int) -> None:
        if names := [agent.view.name for agent in self.scene.snapshot.agents]:
            self.action_pick((names.index(self.scene.view.name) + step) % len(names))

    def _open(self, dialog: Callable[[Link, Scene], Dialog]) -> None:
        if self.scene.agent is not NOBODY and self.is_active:
            self.app.push_screen(dialog(self.link, self.scene))

    def action_evidence(self) -> None:
        from tui.dialogs.evidence import EvidencePage

        if (row := self._calls.rows.current) is not None:
            self._open(lambda link, scene: EvidencePage(link, scene, row.events))

    def action_context(self) -> None:
        from tui.dialogs.context import ContextPage

        self._open(ContextPage)

    def action_sort(self) -> None:
        self._calls.sort()

    def action_dismiss_incident(self) -> None:
        over = {self.scene.key_of(one) for one in self.scene.view.incidents if not one.open}
        self.scene = replace(self.scene, dismissed=self.scene.dismissed | over)
        self.redraw()

    def action_replay(self) -> None:
        if self.scene.agent is not NOBODY:
            rows = self._calls.rows
            self.post_message(
                self.ReplayWanted(
                    self.scene.view.name, None if rows.following or not rows.current else rows.current.event
                )
            )

    def action_filter(self) -> None:
        if self.scene.agent is not NOBODY:
            self._calls.open_filter()

    def action_follow(self) -> None:
        self._calls.follow()

    def action_log(self) -> None:
        from tui.dialogs.raw_log import LogPage

        self._open(LogPage)

    def action_incidents(self) -> None:
        from tui.dialogs.lists import IncidentsPage

        self._open(IncidentsPage)

    def action_find(self) -> None:
        from tui.dialogs.recall import SearchPage

        self._open(SearchPage)

    def action_handovers(self) -> None:
        from tui.dialogs.recall import HandoversPage

        self._open(HandoversPage)

    def action_sources(self) -> None:
        from tui.dialogs.pages import SourcesPage

        self._open(SourcesPage)

    def action_breaker(self) -> None:
        from tui.dialogs.pages import BreakerPage

        self._open(BreakerPage)

    def action_overview(self) -> None:
        from tui.dialogs.lists import OverviewPage

        self._open(lambda link, scene: OverviewPage(link, scene, self.pick_named, self.action_sessions))

    def action_sessions(self) -> None:
        from tui.dialogs.lists import SessionsPage

        self._open(lambda link, scene: SessionsPage(link, scene, self._calls.narrow_to))

    def action_help(self) -> None:
        from tui.dialogs.pages import HelpPage

        self.app.push_screen(HelpPage(self.link, self.scene))
