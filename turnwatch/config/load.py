"""Find the config and read it. Every fault is a `UserError` that names the file, the key and the fix."""

import os
from pathlib import Path

from turnwatch.config.model import FILE_NAME, Config, default_link, user_config_path


def find_config(named: Path | None) -> Path | None:
    """The named file, else the one in the current folder, else the one that every folder sees."""
    return named or (Path(FILE_NAME) if os.path.lexists(FILE_NAME) else shared_config())


def shared_config() -> Path | None:
    if os.path.lexists(user_config_path()):
        return user_config_path()
    if default_link().is_symlink() and default_link().exists():
        return default_link().readlink()
    if os.path.lexists(at_home := Path.home() / FILE_NAME):
        from turnwatch.config.trust import was_ever_trusted

        return at_home if was_ever_trusted(at_home) else None
    return None


def load_config(named: Path | None) -> Config:
    return read_found(find_config(named), is_named=named is not None)


def read_found(path: Path | None, *, is_named: bool = False) -> Config:
    if path is None:
        return Config()
    from turnwatch.config.document import read_document
    from turnwatch.config.schema import read_config
    from turnwatch.config.trust import is_trusted

    document = read_document(path)
    return read_config(document, trusted=is_named or is_trusted(document))
