"""See that an armed breaker could record a reset, before it has to make one."""

import os
import shlex

from msgspec.structs import replace

from breaker.actions import LoggedAction
from breaker.files import shown
from breaker.machine.state import lock
from breaker.reset.runner import Site
from breaker.settings import BreakerSettings, Mode
from breaker.store import SharedState
from breaker.views import Refusal

_PROBE_EVERY_S = 5.0


class Upkeep:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._remembered: SharedState | None = None
        self._probed: tuple[float, str | None] | None = None

    def write_problem(self) -> str | None:
        """From any thread."""
        now, probed = self._site.clock(), self._probed
        if probed is None or abs(now - probed[0]) >= _PROBE_EVERY_S:
            probed = self._probed = (now, self._site.store.write_problem())
        return probed[1]

    def tend(self, settings: BreakerSettings) -> str | None:
        """Call about once a second from a process that may act. Returns what a person must be told."""
        store = self._site.store
        try:
            if not store.is_saved() and self._remembered is not None and (loss := self._put_back()):
                return loss
            record = store.read()
            is_armed = record.state.mode_under(settings) is Mode.ARMED
            is_saved = store.is_saved()
            if is_armed and not is_saved and os.path.lexists(store.state_dir):
                store.update(lambda record: record)  # so that the folder's deletion shows
                is_saved = True
            # A deletion would also arm a breaker that only a command has disarmed.
            matters = is_armed or settings.mode is Mode.ARMED
            self._remembered = (record if is_saved else self._remembered) if matters else None
        except Refusal as refusal:
            return str(refusal)
        return self.write_problem() if is_armed else None

    def _put_back(self) -> str | None:
        """Locked, because whatever deleted the folder may delete the next archive too."""
        site, now, remembered, was_gone = self._site, self._site.clock(), self._remembered, False

        def put_back(record: SharedState) -> SharedState:
            nonlocal was_gone
            was_gone = not site.store.is_saved()  # another process may have been first
            if not was_gone or remembered is None:
                return record
            return replace(remembered, state=lock(remembered.state, now))

        site.store.update(put_back)
        if not was_gone:
            return None
        text = (
            f"The breaker's state in {shown(site.store.folder)} was deleted, so it has locked itself. "
            f"If archives are safe there, run `turnwatch breaker release {shlex.quote(site.spec.name)}`."
        )
        site.log.add(LoggedAction(now, text, ok=False))
        return text
