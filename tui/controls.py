"""The keys that change something. The main screen and the breaker's page share them."""

from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from breaker.views import Command
from tui import keys
from tui.panel import NOBODY
from tui.scene_screen import SceneScreen


class Controls(SceneScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.ACTING)

    def _may_act(self, *, needs_agent: bool = True) -> bool:
        if refusal := self.scene.feed.refusal:
            self.tell(refusal, "warning")
            return False
        if self.scene.snapshot.read_only:
            self.tell("Read-only: every action is off. Start without --read-only to act.", "warning")
            return False
        return self.scene.agent is not NOBODY or not needs_agent

    def _send(self, agent: str, command: Command, pause_s: float = 0.0) -> None:
        self.link.act(self.app, lambda backend: backend.command(agent, command, pause_s), self.tell)

    def _send_now(self, command: Command) -> None:
        if self._may_act():
            self._send(self.scene.view.name, command)

    def action_reset(self) -> None:
        from tui.dialogs.reset import RESET, ResetDialog

        if self._may_act():
            self.app.push_screen(ResetDialog(self.link, self.scene, RESET))

    def action_undo(self) -> None:
        from tui.dialogs.reset import UNDO, ResetDialog

        if self._may_act():
            self.app.push_screen(ResetDialog(self.link, self.scene, UNDO))

    def action_protect(self) -> None:
        from tui.dialogs.protect import ProtectDialog

        if self._may_act():
            self.app.push_screen(ProtectDialog(self.link, self.scene))

    def action_arm(self) -> None:
        from tui.dialogs.questions import ArmDialog

        if self._may_act():
            arm = partial(self._send, self.scene.view.name, Command.ARM)
            self.app.push_screen(ArmDialog(self.link, self.scene, arm))

    def action_pause(self) -> None:
        from tui.dialogs.questions import PauseDialog

        if self._may_act():
            pause = partial(self._send, self.scene.view.name, Command.PAUSE)
            self.app.push_screen(PauseDialog(self.link, self.scene, pause))

    def action_disarm(self) -> None:
        from tui.dialogs.questions import DisarmDialog

        if self._may_act():
            disarm = partial(self._send, self.scene.view.name, Command.DISARM)
            self.app.push_screen(DisarmDialog(self.link, self.scene, disarm))

    def action_resume(self) -> None:
        self._send_now(Command.RESUME)

    def action_release(self) -> None:
        self._send_now(Command.RELEASE)

    def action_trust(self) -> None:
        from tui.dialogs.questions import TrustDialog

        if self.scene.snapshot.untrusted_config is None:
            self.tell("No config is waiting to be trusted.")
        elif self._may_act(needs_agent=False):
            self.app.push_screen(TrustDialog(self.link, self.scene, self._trust))

    def _trust(self) -> None:
        self.link.act(
            self.app, lambda backend: backend.trust_config(), lambda _: self.tell("The config is trusted.")
        )
