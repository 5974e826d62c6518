"""Raise each alert once, though the end of the files and then the whole past both show its episode."""

from collections.abc import Callable, Sequence

from breaker.alerts.gate import ENDED
from breaker.alerts.notice import Notice
from breaker.alerts.triggers import Triggers
from collectors.model.events import Event
from collectors.model.views import AgentView


class AlertDeduplicator:
    def __init__(self, alert: Callable[[Notice], None]) -> None:
        self._alert = alert
        self._triggers = Triggers()
        self._is_whole = False
        self._seen: AgentView | None = None
        self._told: dict[str, Notice] = {}  # by key: what the tail-first monitor raised, and has not seen end
        self._left: set[str] = set()  # the keys of what was going on before the tail-first monitor

    def catch_up(self, view: AgentView, now: float, *, is_whole: bool) -> None:
        """What was going on at the start waits for the whole past: its key is the line on which it began."""
        self._triggers, self._is_whole = Triggers(), is_whole
        notices = self._triggers.catch_up(view, now)
        if not is_whole:
            self._left = {notice.key for notice in notices}
            return
        told = [notice.title for notice in self._told.values()]
        self._told, self._left = {}, set()
        for notice in notices:
            if notice.title in told:
                told.remove(notice.title)
            else:
                self._alert(notice)

    def observe(self, news: Sequence[Event], view: AgentView, now: float) -> None:
        if not news and view == self._seen:
            return
        self._seen = view
        for notice in self._triggers.observe(news, view, now):
            opening = notice.key.removesuffix(ENDED)
            if opening in self._left:
                continue
            if opening != notice.key:
                self._told.pop(opening, None)
            elif not self._is_whole:
                self._told[opening] = notice
            self._alert(notice)
