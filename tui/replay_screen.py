"""The main screen over a recording: the same panels, with a timeline and the keys that move along it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from breaker.views import Move, Snapshot
from tui import keys
from tui.backend import Replay
from tui.dialogs.dialog import Dialog
from tui.dialogs.go_to import GoToDialog
from tui.link import Link
from tui.main_screen import MainScreen
from tui.panel import NOBODY, Drawing, Panel, Room, Scene
from tui.panels.footer import draw_replay_footer
from tui.panels.timeline import draw_timeline
from tui.panels.welcome import LOOKING, draw_loading


class ReplayScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(key for key in keys.STEERING if key not in (keys.START, keys.END)),
        # The list of calls has the focus, and would take these two.
        *(Binding(key.key, key.action, priority=True) for key in (keys.START, keys.END)),
        Binding("shift+left", "steer('LEAP_BACK')"),
        Binding("shift+right", "steer('LEAP_ON')"),
        Binding("=", keys.FASTER.action),
        Binding("n", keys.LATER.action),
        Binding("N", keys.EARLIER.action),
    ]

    def __init__(self, replay: Replay, *, over_live: bool = False) -> None:
        super().__init__(Link(replay))
        self._replay, self._over_live = replay, over_live

    def _foot(self) -> ComposeResult:
        with Vertical(id="transport"):
            yield Panel(draw_timeline, id="timeline")
            yield Panel(partial(draw_replay_footer, over_live=self._over_live), id="keys")

    def _draw_welcome(self, scene: Scene, room: Room) -> Drawing:
        return draw_loading(scene, room) if scene.snapshot.badge else LOOKING

    async def on_unmount(self) -> None:
        if self._over_live:
            await asyncio.to_thread(self.link.close)

    def commands(self) -> list[keys.Key]:
        return [*keys.STEERING, *([keys.LIVE] if self._over_live else []), *keys.LOOKING, keys.HELP]

    def show(self, snapshot: Snapshot) -> None:
        name = snapshot.playhead.agent if snapshot.playhead else None
        self._turn_to(
            Scene(snapshot, next((one for one in snapshot.agents if one.view.name == name), NOBODY))
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "steer" or not isinstance(self.focused, Input)

    def action_steer(self, move: str) -> None:
        if self.scene.agent is not NOBODY:
            self._replay.steer(self.scene.view.name, Move[move])
            self.action_follow()

    def action_seek_within(self, first_share: float, last_share: float) -> None:
        self._replay.seek_within(self.scene.view.name, first_share, last_share)
        self.action_follow()

    def action_go_to(self) -> None:
        self.action_follow()
        self._open(partial(GoToDialog, go_to=partial(self._replay.go_to, self.scene.view.name)))

    def action_pick(self, index: int) -> None:
        super().action_pick(index)
        self.action_steer(Move.STAY.name)

    def _open(self, dialog: Callable[[Link, Scene], Dialog]) -> None:
        """A page is about one moment, which must not run away while it is read."""
        if self.scene.agent is not NOBODY:
            self._replay.steer(self.scene.view.name, Move.PAUSE)
        super()._open(dialog)

    def action_replay(self) -> None:
        if not self._over_live:
            self.tell("Nothing is being watched. For the live screen, quit and run `turnwatch`.")
        elif self.is_active:
            self.dismiss()
