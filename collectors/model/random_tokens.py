"""Know a key by its shape: a long run of characters that are neither words, nor a path, nor an id."""

import re
from functools import lru_cache

from collectors.model.patterns import lazy

HIDDEN = "[hidden]"
_RANDOM_CHARS = 20
_LABEL_CHARS = 24

# Most lines have no run that is long enough, which a translation and a search show quickest.
_IN_TOKEN = bytes(chr(code).isalnum() or chr(code) in "_+/.~-" for code in range(128)).ljust(256, b"\0")
_LONG_RUN = b"\1" * _RANDOM_CHARS
_TOKEN = lazy(r"(?<![\w+/.~-])[\w+/.~-]{19,}[\w+/~-]", re.ASCII)
_PATH = lazy(r"^[.~]*/[A-Z]?[a-z\d_.-]+/|^[.~]+/|\.[a-z]{2,6}$")
# What providers and harnesses call their responses, requests, tool calls and sessions.
_ID = lazy(
    r"(?:chatcmpl|cmpl|gen|msg|msgbatch|req|resp|rs|fc|call|toolu|srvtoolu|tooluse|run|thread|asst|conv|ses|prt"
    r"|org|proj|file|batch|trace|span)[_-]"
)
_ID_LABEL = lazy(
    r"""(?:(?<![A-Za-z])(?i:(?:request|trace)?id|commit|sha\d*|hash|digest)|[a-z]I[dD])[\\"':=\ (]{1,6}$"""
)
_UUID_OR_TIME = lazy(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{8}T\d{6}", re.IGNORECASE)
# A model's name mixes letters and digits too, but in short parts: Qwen3-235B-A22B.
_LONG_PART = lazy(r"[A-Za-z\d]{8,}")
_DIGIT_CHANGE = lazy(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_CHANGE = lazy(r"[a-z][A-Z]")
_WORD = lazy(r"(?=.?.?[aeiouy]|[AEIOU])[A-Za-z][a-z]{2,}")


def mask_random_tokens(text: str) -> str:
    if _LONG_RUN not in text.encode("ascii", "replace").translate(_IN_TOKEN):
        return text
    return _TOKEN.sub(_masked_unless_an_id, text)


def _masked_unless_an_id(found: re.Match[str]) -> str:
    token, start = found[0], found.start()
    masked = _masked(token)
    is_id = masked != token and _ID_LABEL.search(found.string, max(start - _LABEL_CHARS, 0), start)
    return token if is_id else masked


@lru_cache(maxsize=512)
def _masked(token: str) -> str:
    if token.startswith("//"):  # a URL keeps its host, and whatever else is not random
        return "/".join(HIDDEN if _is_random(part) else part for part in token.split("/"))
    return HIDDEN if not _PATH.search(token) and _is_random(token) else token


def _is_random(token: str) -> bool:
    if _ID.match(token):
        return False
    parts = " ".join(_LONG_PART.findall(_UUID_OR_TIME.sub("-", token)))
    size = len(parts) - parts.count(" ")
    if size < _RANDOM_CHARS:
        return False
    if len(_DIGIT_CHANGE.findall(parts)) >= max(4, size // 10):
        return True
    # Names in camel case change case as well, but are mostly words.
    return len(_CASE_CHANGE.findall(parts)) >= 3 and sum(map(len, _WORD.findall(parts))) < size * 0.7
