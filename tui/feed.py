"""Carry a backend's snapshots from its thread to the screens that show it."""

import threading

from breaker.views import Snapshot
from tui.scene_screen import SceneScreen

_FIRST_WAIT_S = 0.05


class Feed:
    """A slow screen skips to the newest snapshot, but loses no notice."""

    def __init__(self, home: SceneScreen) -> None:
        self._home, self._app = home, home.app
        self._newest: Snapshot | None = None
        self._delivery_due = False
        self._notices_seen: set[str] = set()
        self._has_first = threading.Event()

    def wait_for_first(self) -> Snapshot | None:
        """Only for a moment. It spares laying out and painting an empty screen first."""
        self._has_first.wait(_FIRST_WAIT_S)
        return self._newest

    def publish(self, snapshot: Snapshot) -> None:
        for notice in snapshot.notices:
            if notice not in self._notices_seen:
                self._notices_seen.add(notice)
                self._app.call_later(self._home.tell, notice)
        self._newest = snapshot
        self._has_first.set()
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
