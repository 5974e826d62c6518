"""The app: it starts and stops the backend, hands snapshots to the screens, and keeps the theme."""

import asyncio
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES, Theme

from collectors.model.text import printable
from themes.palettes import DEFAULT, STYLESHEET, Palette, load_palettes, read_choice, save_choice
from tui import keys
from tui.backend import Backend, Replay
from tui.link import Link, explain
from tui.main_screen import MainScreen
from tui.panel import TALL_ROWS


def _textual_theme(palette: Palette) -> Theme:
    colors = palette.colors
    return Theme(
        palette.name,
        dark=palette.dark,
        primary=colors["accent"],
        success=colors["good"],
        warning=colors["warning"],
        error=colors["critical"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
        variables={
            "text-muted": colors["muted"],
            "border-blurred": colors["line"],
            "block-cursor-background": colors["selection"],
            "block-cursor-blurred-background": colors["selection"],
            "block-cursor-foreground": colors["text"],
        },
    )


def _replay_screen(replay: Replay, *, over_live: bool = False) -> MainScreen:
    from tui.replay_screen import ReplayScreen

    return ReplayScreen(replay, over_live=over_live)


class Dashboard(App[None]):
    TITLE = "turnwatch"
    NOTIFICATION_TIMEOUT = 8
    CSS_PATH = STYLESHEET
    # Ctrl+C quits here, so a selection could not be copied; the terminal's own (shift and drag) can.
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (70, "-medium"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (20, "-regular"), (TALL_ROWS, "-tall")]  # noqa: RUF012
    # A field that is being typed in takes q before even a priority binding sees it.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(f"{keys.QUIT.key},ctrl+c", keys.QUIT.action, priority=True),
        Binding(keys.THEME.key, keys.THEME.action, priority=True),
    ]

    def __init__(self, backend: Backend, *, themes_dir: Path, choice_file: Path) -> None:
        super().__init__()
        self.animation_level = "none"
        self._main = _replay_screen(backend) if isinstance(backend, Replay) else MainScreen(Link(backend))
        self._link = self._main.link
        self._quitting = False
        self._choice_file = choice_file
        palettes, self._theme_problems = load_palettes(themes_dir)
        for name in BUILTIN_THEMES.keys() - {self.theme}:
            self.unregister_theme(name)
        for palette in palettes.values():
            self.register_theme(_textual_theme(palette))
        textual_default, choice = self.theme, read_choice(choice_file)
        self.theme = self._remembered_theme = choice if choice in palettes else DEFAULT
        if textual_default not in palettes:
            self.unregister_theme(textual_default)

    def get_default_screen(self) -> Screen[None]:
        return self._main

    def refresh_css(self, animate: bool = True) -> None:
        if self.screen_stack:
            super().refresh_css(animate)
        else:  # the first theme: the stylesheet is parsed once there is a screen, and need not be twice
            self.stylesheet.set_variables(self.get_css_variables())

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        for problem in self._theme_problems:
            self._main.tell(problem, "warning")

    async def on_unmount(self) -> None:
        try:
            await asyncio.to_thread(self._link.close)
        except Exception as error:
            self.exit(return_code=1, message=Text(f"turnwatch did not stop cleanly. {explain(error)}"))

    def finish_actions(self) -> None:
        """From any thread, and with or without a screen: wait for what is under way, and stop the backend."""
        self._link.close()

    def on_main_screen_replay_wanted(self, wanted: MainScreen.ReplayWanted) -> None:
        """Over the live screen, which is kept up to date underneath."""
        if self.screen is self._main:
            self.push_screen(
                _replay_screen(self._link.backend.replay(wanted.agent, wanted.at), over_live=True)
            )

    async def action_quit(self) -> None:
        if not self._link.busy:
            self.exit()
        elif not self._quitting:
            self._quitting = True
            self._main.tell("Finishing what is under way, then quitting.", "warning")
            self._link.ask(self, lambda _: self._link.wait_for_actions(), self._after_actions)

    def _after_actions(self, _: None) -> None:
        from tui.dialogs.reset import ResetDialog

        # Through the dialog's own queue, so that it has heard the outcome first.
        screen = self.screen
        if isinstance(screen, ResetDialog):
            screen.call_later(lambda: self.exit(message=Text(printable(screen.summary))))
        else:
            self.exit()

    def action_next_theme(self) -> None:
        names = list(self.available_themes)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._remembered_theme:
            self._remembered_theme = theme.name
            if not save_choice(self._choice_file, theme.name):
                self._main.tell(
                    f"The theme will not be remembered: {self._choice_file} cannot be written.", "warning"
                )

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """The palette reads its entries as markup, so none of them holds a name from outside."""
        offered = [keys.QUIT]
        if isinstance(screen, MainScreen):
            offered += screen.commands()
        for key in offered:
            yield SystemCommand(key.title, f"{key.help} ({key.key})", partial(self.run_action, key.action))
        yield SystemCommand("Theme", "Choose the colours", self.action_change_theme)
