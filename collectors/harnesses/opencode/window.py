"""The size of a model's window, from opencode's config or else from the catalogue that it has cached."""

from pathlib import Path

import msgspec
from msgspec import Struct

from collectors.harnesses.dialogue import tokens
from collectors.harnesses.harness import folder_in
from collectors.harnesses.settings import loose_json, setting

_CONFIGS = ("opencode.jsonc", "opencode.json", "config.json")
Windows = dict[tuple[str | None, str | None], int | None]


class _Limit(Struct, frozen=True):
    context: float | None = None


class _Model(Struct):
    limit: _Limit = _Limit()


class _Provider(Struct):
    models: dict[str, _Model] = {}


class _Config(Struct):
    provider: dict[str, _Provider] = {}


def windows_for(data_folder: Path, project: Path) -> Windows:
    """By provider and model. A home folder that was copied has its settings with it."""
    is_under_home = data_folder.match(".local/share/*")
    home = data_folder.parents[2] if is_under_home else Path.home()
    is_ours = home == Path.home()
    config = (is_ours and folder_in("XDG_CONFIG_HOME")) or home / ".config"
    cache = (is_ours and folder_in("XDG_CACHE_HOME")) or home / ".cache"
    files = [project / name for name in _CONFIGS[:2]]
    files += filter(None, [folder_in("OPENCODE_CONFIG") if is_ours else None])
    files += [config / "opencode" / name for name in _CONFIGS]
    windows = dict(setting(cache / "opencode/models.json", _in_catalogue) or {})
    for file in reversed(files):
        windows |= setting(file, _in_config) or {}
    return windows


def _in_config(text: bytes) -> Windows:
    return _windows(loose_json(text, _Config).provider)


def _in_catalogue(text: bytes) -> Windows:
    return _windows(msgspec.json.decode(text, type=dict[str, _Provider]))


def _windows(providers: dict[str, _Provider]) -> Windows:
    return {
        (name, model_id): size
        for name, provider in providers.items()
        for model_id, model in provider.models.items()
        if (size := tokens(model.limit.context))
    }
