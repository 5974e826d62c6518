"""Call the backend off the screen's thread, and bring back either its answer or a sentence."""

import contextvars
import threading
from collections.abc import Callable
from typing import TypeVar

from textual.dom import DOMNode

from breaker.views import Refusal, Snapshot
from collectors.model.text import mask_secrets, one_line
from tui.backend import Backend

Answer = TypeVar("Answer")
_START_TIMEOUT_S = 5.0


def explain(error: Exception) -> str:
    text = str(error) if isinstance(error, Refusal) else f"Unexpected {type(error).__name__}: {error}"
    return one_line(mask_secrets(text), 1000)


class Link:
    """Plain threads, not Textual's workers: quitting must wait for an action, and never for a read."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._starting: threading.Thread | None = None
        self._acting: list[threading.Thread] = []

    def start(
        self, asker: DOMNode, publish: Callable[[Snapshot], None], failed: Callable[[str], None]
    ) -> None:
        self._starting = self.ask(asker, lambda backend: backend.start(publish), lambda _: None, failed)

    def ask(
        self,
        asker: DOMNode,
        call: Callable[[Backend], Answer],
        then: Callable[[Answer], object],
        failed: Callable[[str], object] | None = None,
    ) -> threading.Thread:
        """`then` or `failed` runs on the screen's thread, unless `asker` has been closed by then."""

        def work() -> None:
            try:
                answer = call(self.backend)
            except Exception as error:
                if failed:
                    asker.call_later(failed, explain(error))
                else:
                    asker.app.notify(explain(error), severity="error", markup=False)
            else:
                asker.call_later(then, answer)

        thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        thread.start()
        return thread

    def act(
        self,
        asker: DOMNode,
        call: Callable[[Backend], Answer],
        then: Callable[[Answer], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Like `ask`, for a call that changes something and so must not be abandoned."""
        self._acting = [thread for thread in self._acting if thread.is_alive()]
        self._acting.append(self.ask(asker, call, then, failed))

    @property
    def busy(self) -> bool:
        return any(thread.is_alive() for thread in self._acting)

    def wait_for_actions(self) -> None:
        for thread in self._acting:
            thread.join()

    def close(self) -> None:
        if self._starting is None:
            return
        self.wait_for_actions()
        self._starting.join(_START_TIMEOUT_S)
        self.backend.stop()
