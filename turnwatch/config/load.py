"""Find the config and read it. Every fault is a `UserError` that names the file, the key and the fix."""

import os
from pathlib import Path

from turnwatch.config.model import FILE_NAME, Config, user_config_path


def load_config(named: Path | None) -> Config:
    """The named file, else the one in the current folder, else the user's, else an empty config."""
    path = named or next(filter(os.path.lexists, (Path(FILE_NAME), user_config_path())), None)
    if path is None:
        return Config()
    from turnwatch.config.document import read_document
    from turnwatch.config.schema import read_config
    from turnwatch.config.trust import is_trusted

    document = read_document(path)
    return read_config(document, trusted=named is not None or is_trusted(document))
