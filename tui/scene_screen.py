"""What the main screen and the dialogs have in common."""

from contextlib import suppress
from typing import Literal

from textual.screen import Screen

from breaker.views import Snapshot
from collectors.model.text import one_line
from tui.link import Link
from tui.panel import Panel, Scene


def _forget_closed_widgets() -> None:
    """An `lru_cache` on a method of Textual's keeps the last 1,024 widgets' lines: over 1 MB for a page."""
    with suppress(ImportError, AttributeError):  # it is private, and may be gone in a later version
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()


class SceneScreen(Screen[None]):
    """Hands each new snapshot to its panels, seen from the agent that it was opened for."""

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__()
        self.link = link
        self.scene = scene

    def on_compose(self) -> None:
        # Textual sets these only after the first layout, and then styles and lays out everything again.
        breakpoints = (self.app.HORIZONTAL_BREAKPOINTS, self.app.VERTICAL_BREAKPOINTS)
        for cells, steps in zip(self.app.size, breakpoints, strict=True):
            self.add_class(*[name for least, name in steps or () if cells >= least][-1:], update=False)

    def on_mount(self) -> None:
        self.redraw()

    def on_screen_resume(self) -> None:
        _forget_closed_widgets()

    def on_resize(self) -> None:
        # A panel that was hidden and never drawn has no size, so it gets no event of its own.
        self.call_after_refresh(self.redraw)

    def show(self, snapshot: Snapshot) -> None:
        self.scene = self.scene.moved_to(snapshot)
        self.redraw()

    def redraw(self) -> None:
        for panel in self.query(Panel):
            panel.show(self.scene)

    def tell(self, text: str, severity: Literal["information", "warning", "error"] = "information") -> None:
        self.notify(one_line(text, 1000), severity=severity, markup=False)
