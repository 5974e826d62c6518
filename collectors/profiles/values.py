"""What a value is, going by the value, where its name does not say."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

from collectors.model.patterns import lazy

# No other kind of record uses these words as a value.
_TELLING = (
    r"end_turn|tool_use|tool[_-]calls|max_(?:output_)?tokens|content[_-]filter|stop_sequence|MAX_TOKENS"
)
_COMMON = r"stop|length|refusal|STOP|SAFETY|RECITATION"
_TELLING_VALUE = lazy(rf"{_TELLING}|FinishReason\.\w+")
_ANY_VALUE = lazy(rf"{_TELLING}|{_COMMON}|FinishReason\.\w+")
_IN_SENTENCE = lazy(
    rf"(?:^|(?<=[\s(\[|,/]))(?:FinishReason\.([A-Z_]+)|({_TELLING}|{_COMMON}))(?=$|[)\]|,.]|\s(?![=:]|of\b))"
)
_NAMES_A_FINISH = lazy(r"(?i)(?:finish|stop)[ _]?reason\b[^.,]{0,20}$")
_NOTICE = lazy(
    r"(?i)\W*(?:error|api error|context|session|conversation|history|memory)\b.{0,300}\Z", re.DOTALL
)
_COMPARED_CHARS = 400  # at each end of a result, beside its length
_VOLATILE_ID = lazy(r"(?:call|toolu|fc)[-_][\w-]+")
START_OF_ERROR = r"[\w.]*(?:Error|Exception)\b|[45]\d\d [A-Z{]"
_ERROR = lazy(START_OF_ERROR)


def bare_finish(
    values: Sequence[str], labels: Sequence[str], words: str, *, has_counts: bool, in_journal: bool
) -> str | None:
    """`values` are the record's one-word values, `labels` those that name its type, and `words` its sentence."""
    for value in values:
        is_plausible = (_ANY_VALUE if has_counts or in_journal else _TELLING_VALUE).fullmatch(value)
        may_name_event = value.startswith("tool") and (value in labels or not (labels and in_journal))
        if is_plausible and (has_counts or not may_name_event):
            return value.rpartition(".")[2]
    found = _IN_SENTENCE.search(words, 0, 600)
    if found is None or not (has_counts or found[1] or _NAMES_A_FINISH.search(words, 0, found.start())):
        return None
    return found[1] or found[2]


def is_error(value: str) -> bool:
    return _ERROR.match(value) is not None


def is_notice(value: str) -> bool:
    """Whether a "system" message is the harness's remark on what happened, and not its prompt."""
    return is_error(value) or _NOTICE.match(value) is not None


def tool_digest(calls: Any, results: Any) -> str:
    got = results if type(results) is str else _without_ids(results)
    ends = got if len(got) <= 2 * _COMPARED_CHARS else got[:_COMPARED_CHARS] + got[-_COMPARED_CHARS:]
    both = f"{calls if type(calls) is int else _without_ids(calls)} {len(got)} {ends}"
    return hex(zlib.crc32(both.encode("utf-8", "replace")))


def _without_ids(value: Any) -> str:
    """Every tool call gets a new id, which does not make it a different call."""
    return value if isinstance(value, str) else _VOLATILE_ID.sub("", repr(value))
