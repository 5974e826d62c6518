"""The size of a model's window, from the two YAML files in which Hermes may have it."""

from pathlib import Path

from msgspec import Struct

from collectors.harnesses.settings import loose_yaml, setting


class _Model(Struct):
    default: str | None = None
    context_length: int | None = None


class _Config(Struct):
    model: _Model | str | None = None


class _Cache(Struct):
    context_lengths: dict[str, int] = {}  # by "model@address"


def window_of(home: Path, model: str | None) -> int | None:
    default, length = setting(home / "config.yaml", _configured) or (None, None)
    # A fallback model has a window of its own. Hermes may drop or add the vendor's prefix.
    if length and (not (default and model) or default.rpartition("/")[2] == model.rpartition("/")[2]):
        return length
    return (setting(home / "context_length_cache.yaml", _cached) or {}).get(model or "")


def _configured(text: bytes) -> tuple[str | None, int | None]:
    model = loose_yaml(text, _Config).model
    return (model.default, model.context_length) if isinstance(model, _Model) else (model, None)


def _cached(text: bytes) -> dict[str, int]:
    return {key.partition("@")[0]: size for key, size in loose_yaml(text, _Cache).context_lengths.items()}
