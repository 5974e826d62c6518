"""A copy of the config that a background watcher last used, so that a bad edit and a reboot do not end protection."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from breaker.files import read_regular, replace_private
from turnwatch.config.document import Document, locate, read_document
from turnwatch.config.load import find_config, load_config
from turnwatch.config.model import Config
from turnwatch.config.schema import read_config
from turnwatch.errors import UserError
from turnwatch.places import state_dir


def keep(config: Config) -> None:
    with suppress(UserError, OSError):
        if config.path is not None and config.trusted:
            document = read_document(config.path)
            if document.digest == config.digest:
                replace_private(_copy_of(config.path), document.text.encode())


def load_or_last_good(named: Path | None) -> Config:
    """The copy stands in for a config that is broken or no longer trusted."""
    try:
        config = load_config(named)
    except UserError:
        if (copy := _read_copy(find_config(named))) is None:
            raise
        return copy
    return config if config.trusted else _read_copy(config.path) or config


def _read_copy(path: Path | None) -> Config | None:
    with suppress(UserError, OSError):
        if path is not None:
            return read_config(Document(locate(path), read_regular(_copy_of(path))), trusted=True)
    return None


def _copy_of(path: Path) -> Path:
    return state_dir() / "last-good" / hashlib.sha256(os.fsencode(locate(path))).hexdigest()
