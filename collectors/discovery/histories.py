"""Which JSON files are histories of an agent's calls, and which of those are worth reading beside its logs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from collectors.profiles.entries import Voter
from collectors.profiles.rules import built_in_rules
from collectors.sources.document import is_document
from collectors.sources.sniff import calls_in
from collectors.sources.walk import may_be_history

_MAX_HISTORIES = 200


def histories_among(files: Iterable[Path]) -> list[Path]:
    """The last few, in the order of their names, with 2 before 10."""
    voter = Voter(built_in_rules())
    likely = sorted(filter(may_be_history, files), key=_natural_order)[-_MAX_HISTORIES:]
    return [path for path in likely if is_document(path, voter) and calls_in(path, is_journal=True)]


def adds_to_logs(histories: Sequence[Path]) -> Sequence[Path]:
    """Bare messages, with no time and no size, cannot be placed among a log's calls. They could hide a loop."""
    calls = (call for path in histories for call in calls_in(path, is_journal=True))
    return histories if any(call.time is not None or call.prompt for call in calls) else ()


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))
