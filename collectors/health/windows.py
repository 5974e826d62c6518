"""The window to assume for a model, where neither the config nor the agent's files give one."""

import tomllib
from functools import cache, lru_cache
from pathlib import Path

from collectors.model.patterns import lazy

_RESELLER = lazy(r"^(?:[a-z-]+\.)*(?:anthropic|openai)\.")
_VERSION = lazy(r"(?:-v\d+(?::\d+)?|-v?\d+:\d+|@.*|-\d{4}-?\d\d-?\d\d|-latest|\[1m\])+$")
_PREVIEW = lazy(r"(?:-(?:preview|exp|\d{3,4}|\d\d-\d\d(?:\d\d)?))+$")
_CLAUDE = lazy(r"claude-(?P<family>[a-z]+)-(?P<major>\d+)(?:-(?P<minor>\d))?$")
_USUAL, _LONG = 200_000, 1_000_000
# From these versions on, Claude Code uses the long window without being asked.
_LONG_FROM = {"opus": (4, 7), "sonnet": (5, 0), "haiku": (5, 5), "fable": (0, 0)}


def plain_name(model: str) -> str:
    """`us.anthropic.claude-opus-4-5-20251101-v1:0` and `anthropic/claude-opus-4.5` are `claude-opus-4-5`."""
    name = _VERSION.sub("", _RESELLER.sub("", model.lower().rpartition("/")[2]))
    return name.replace(".", "-") if name.startswith("claude") else name


def assumed_window(model: str, accepted: int, harness: str | None = None) -> int | None:
    """A prompt that was `accepted` disproves a smaller figure."""
    listed = _listed(model, is_claude_code=harness == "claude-code")
    if listed == _USUAL < accepted and plain_name(model).startswith("claude"):
        listed = _LONG
    return listed if listed and listed >= accepted else None


@lru_cache(maxsize=256)
def _listed(model: str, *, is_claude_code: bool) -> int | None:
    name = plain_name(model)
    if model.lower().endswith("[1m]"):
        return _LONG
    if is_claude_code and (found := _CLAUDE.match(name)) and found["family"] in _LONG_FROM:
        version = int(found["major"]), int(found["minor"] or 0)
        return _LONG if version >= _LONG_FROM[found["family"]] else _USUAL
    return _table().get(name) or _table().get(_PREVIEW.sub("", name))


@cache
def _table() -> dict[str, int]:
    return tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
