"""Notice that the config has changed while turnwatch runs, and say whether the new one may be used."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from turnwatch.config.load import find_config, load_config
from turnwatch.config.model import Config
from turnwatch.errors import UserError
from turnwatch.places import state_dir

_KEPT = "The last good config stays in use."


class ConfigFollower:
    def __init__(self, named: Path | None, on_good: Callable[[Config], None] | None = None) -> None:
        self.problem: str | None = None
        self.named, self._on_good = named, on_good
        self._seen: object = None
        self._read: object = None

    def changed(self, current: Config) -> Config | None:
        """Call about once a second. A file is read once it has rested from one call to the next."""
        before, self._seen = self._seen, self._signs(current)
        if before != self._seen or self._read == self._seen:
            return None
        self._read = self._seen
        try:
            config = load_config(self.named)
        except UserError as error:
            self.problem = f"{error.message} {_KEPT}"
            return None
        if current.path is not None and not current.path.exists() and config.path is None:
            self.problem = f"{current.path} is gone. {_KEPT}"
        elif current.trusted and not config.trusted:
            self.problem = f"{config.path} has changed, and is not trusted: run `turnwatch trust`. {_KEPT}"
        else:
            self.problem = None
            if self._on_good is not None:
                self._on_good(config)
        return None if self.problem or config == current else config

    def _signs(self, current: Config) -> object:
        signs = []
        for path in filter(None, (find_config(self.named), state_dir() / "trusted", *current.secret_files)):
            with suppress(OSError):
                status = path.stat()
                signs.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
        return signs
