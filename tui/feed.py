"""Carry a backend's snapshots from its thread to the screens that show it."""

from breaker.views import Snapshot
from tui.scene_screen import SceneScreen


class Feed:
    """A slow screen skips to the newest snapshot, but loses no notice."""

    def __init__(self, home: SceneScreen) -> None:
        self._home, self._app = home, home.app
        self._newest: Snapshot | None = None
        self._delivery_due = False
        self._notices_seen: set[str] = set()

    def publish(self, snapshot: Snapshot) -> None:
        for notice in snapshot.notices:
            if notice not in self._notices_seen:
                self._notices_seen.add(notice)
                self._app.call_later(self._home.tell, notice)
        self._newest = snapshot
        if not self._delivery_due:
            self._delivery_due = True
            self._app.call_later(self._deliver)

    def _deliver(self) -> None:
        self._delivery_due = False
        for screen in self._app.screen_stack:
            if (
                isinstance(screen, SceneScreen)
                and screen.link is self._home.link
                and self._newest is not None
            ):
                screen.show(self._newest)
