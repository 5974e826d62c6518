"""pi's session is a tree in an append-only file, and its last entry is the leaf that pi goes on from.

So both ways are one more entry: a compaction that keeps nothing, and a marker that hangs on the old leaf.
"""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from breaker.files import append_lines, read_regular, shown
from breaker.presets.preset import Preset, Target
from breaker.reset.archive import Archive, Change
from breaker.reset.failures import NotTried

_SUMMARY = "turnwatch cleared the context of this session. Nothing of the conversation before is shown."


class PiPreset(Preset):
    program = "pi"
    does = "append a compaction entry that keeps nothing"
    by_hand = 'type /new in pi (in RPC mode, send {"type":"new_session"})'
    told_by_terminal = True
    repeatable = True

    def clear(self, target: Target, archive: Archive) -> str:
        leaf = next(_entries_backwards(target), {})
        if leaf.get("type") == "session" or not isinstance(leaf.get("id"), str):
            raise NotTried(
                f"{shown(target.session.path)} has no entry to go on from. Run pi once without --continue"
            )
        entry = _new_id()
        archive.keep(target.change({"leaf": leaf["id"], "entry": entry, "undo": _new_id()}))
        fields = {"summary": _SUMMARY, "firstKeptEntryId": entry, "tokensBefore": 0}
        # `fromHook` tells pi that `details` is not its own list of files.
        _append(target, "compaction", entry, leaf["id"], **fields, details={"by": "turnwatch"}, fromHook=True)
        return f"session {target.name} goes on with an empty context"

    def reverse(self, target: Target, change: Change, displaced: Archive) -> str:
        old = change.old
        ours = (old["entry"], old["undo"])
        latest = next((entry["id"] for entry in _entries_backwards(target) if entry.get("id") in ours), None)
        if latest == old["entry"]:
            _append(target, "custom", old["undo"], old["leaf"], customType="turnwatch-undo")
        return f"session {target.name} goes on from before the reset; what came after is a branch in /tree"


def _entries_backwards(target: Target) -> Iterator[dict[str, Any]]:
    for line in reversed(read_regular(target.session.path).split(b"\n")):
        try:
            entry = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            continue  # as pi does
        if isinstance(entry, dict):
            yield entry


def _append(target: Target, kind: str, entry_id: str, parent: str, **fields: object) -> None:
    stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    entry = {"type": kind, "id": entry_id, "parentId": parent, "timestamp": stamp, **fields}
    append_lines(target.session.path, json.dumps(entry, separators=(",", ":")).encode() + b"\n")


def _new_id() -> str:
    """Longer than pi's own, so that it cannot be one of them."""
    return os.urandom(8).hex()


PRESET = PiPreset()
