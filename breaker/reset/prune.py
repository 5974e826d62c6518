"""Prune a notes file without racing the agent that writes it."""

import os
from collections.abc import Sequence
from pathlib import Path

from breaker.files import cause_of, open_regular, read_regular, shown, sync, write_synced
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried
from breaker.reset.matching import real
from breaker.reset.moves import copy_owner_and_mode
from breaker.reset.sections import headings_lost, tokens_in, trimmed
from breaker.settings import PruneStep
from collectors.model.phrases import listed
from collectors.model.text import one_line
from collectors.sources.paths import expand

_STRUCTURED = {".json", ".jsonl", ".toml", ".xml", ".yaml", ".yml"}
_NAMED_SECTIONS = 40
_CHANGED = "it changed while it was being pruned, so it was left as it is"


def size_in_tokens(path: Path) -> int:
    try:
        return tokens_in(path.stat().st_size)
    except OSError:
        return 0


def files_of(notes: Sequence[Path]) -> list[Path]:
    """With globs expanded, and a folder standing for the files in it."""
    paths = (path for pattern in notes for path in expand(pattern))
    inside = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return list(dict.fromkeys(file for file in inside if not file.is_dir()))


def what_would_go(step: PruneStep, archives: Path) -> str:
    try:
        before = read_regular(step.path)
    except OSError as error:
        return f"{shown(step.path)} cannot be read: {cause_of(error)}."
    # The line that points to the archive takes room too, so this one is as long as the real one.
    after = trimmed(before, step.keep_tokens, shown(archives / "0000-00000000-000000-prune"))
    if after == before:
        return f"Nothing can go from {step.path.name}."
    names = [f"“{one_line(name, 60)}”" for name in headings_lost(before, after)]
    more = [f"{len(names) - _NAMED_SECTIONS:,} more"] if len(names) > _NAMED_SECTIONS else []
    return f"From {step.path.name} would go: {listed(names[:_NAMED_SECTIONS] + more) or 'its oldest lines'}."


def prune_steps(notes: Sequence[Path], budget: int) -> list[PruneStep]:
    """Down to half the budget, to leave room. Small files stay whole, and the large share the rest."""
    sizes = {path: size_in_tokens(path) for path in files_of(notes)}
    if sum(sizes.values()) <= budget:
        return []
    steps, left = [], budget // 2
    for done, path in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = left // (len(sizes) - done)
        if sizes[path] > share:
            steps.append(PruneStep(path, share))
        left -= min(sizes[path], share)
    return steps


def prune_file(step: PruneStep, archive: Archive) -> str:
    """The archive gets the whole file as it was, so that an undo is exact."""
    if (files := files_of([step.path])) != [step.path]:
        shares = (PruneStep(file, max(step.keep_tokens // len(files), 1)) for file in files)
        said = [f"{share.path.name}: {prune_file(share, archive)}" for share in shares]
        return "; ".join(said) or "nothing matches, so nothing was pruned"
    path = real(step.path)
    if not path.exists():
        return "there is no such file, so nothing was pruned"
    with open_regular(path) as original:
        before = original.read()
        after = trimmed(before, step.keep_tokens, shown(archive.folder))
        over = tokens_in(len(after)) > step.keep_tokens
        if after == before and over:
            return "nothing was pruned: only the head, pinned sections and the newest line are left"
        if after == before:
            return f"about {tokens_in(len(before)):,} tokens, so nothing was pruned"
        if path.suffix.lower() in _STRUCTURED or b"\0" in before:
            raise NotTried("only Markdown and plain text can be pruned; shorten this file by hand")
        draft = _draft(path, after)
        try:
            (item,) = archive.register([path])
            copy = archive.place(item)
            _keep(before, path, copy)
            if not _holds(path, original.fileno(), before):
                copy.unlink()  # Or an undo would bring back notes that were never replaced.
                raise NotTried(_CHANGED)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _carry_over(original.fileno(), before, path)
    sizes = f"from about {tokens_in(len(before)):,} to {tokens_in(len(after)):,} tokens"
    return f"{sizes}; what is left cannot be pruned further" if over else sizes


def _draft(path: Path, text: bytes) -> Path:
    draft = path.with_name(".turnwatch-pruning")
    draft.unlink(missing_ok=True)
    write_synced(draft, text)
    copy_owner_and_mode(path, draft)
    os.utime(draft)
    return draft


def _keep(text: bytes, path: Path, copy: Path) -> None:
    """Half a copy must never get the name that an undo restores."""
    draft = copy.with_name(".turnwatch-copying")
    write_synced(draft, text)
    copy_owner_and_mode(path, draft)
    draft.replace(copy)
    sync(copy.parent)


def _holds(path: Path, descriptor: int, text: bytes) -> bool:
    same_text = os.pread(descriptor, len(text) + 1, 0) == text
    return same_text and os.path.samestat(path.stat(), os.fstat(descriptor))


def _carry_over(old_descriptor: int, before: bytes, path: Path) -> None:
    """A write can still reach the old file between the last look and the rename."""
    latest = os.pread(old_descriptor, os.fstat(old_descriptor).st_size, 0)
    if not latest.startswith(before):
        path.write_bytes(latest)
        raise NotTried(_CHANGED)
    with open_regular(path, append=True) as file:
        file.write(latest[len(before) :])
