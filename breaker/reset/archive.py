"""What one reset, pruning or undo took away, and where it came from.

The manifest lists an item before it moves, and the archive holds an item exactly when its stored name
exists. So no moment needs two writes to agree.
"""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from breaker.files import cause_of, make_private, read_regular, replace_private, shown
from breaker.reset.matching import side_files
from breaker.reset.moves import finish_move, move, need_room
from breaker.views import Refusal

VERSION = 1
Purpose = Literal["reset", "prune", "undo"]


class Item(Struct, frozen=True):
    original: str
    stored: str  # relative to the archive's folder


class Change(Struct, frozen=True):
    """What a preset is about to change in place, with all that it needs to put it back."""

    harness: str
    home: str
    path: str
    project: str | None
    session: str
    old: dict[str, Any]


class Manifest(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    agent: str
    purpose: Purpose
    time: float
    # Whom the reset stopped or restarted, so that an undo can do the same.
    pm2: tuple[str, ...] = ()
    stopped_by_command: bool = False
    items: tuple[Item, ...] = ()


class Archive:
    """Nothing is on disk until the first item is added."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest

    @classmethod
    def load(cls, folder: Path) -> "Archive | None":
        path = folder / "manifest.json"
        try:
            # The standard library's JSON, because msgspec refuses file names that are not UTF-8.
            fields = json.loads(read_regular(path))
            if isinstance(fields, dict) and fields.get("version", VERSION) > VERSION:
                raise Refusal(f"{shown(path)} is from a newer turnwatch. Upgrade to undo it.")
            return cls(folder, msgspec.convert(fields, Manifest))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, TypeError, msgspec.ValidationError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else "it is damaged"
            raise Refusal(
                f"Cannot read {shown(path)}: {cause}. The archived files are beside it: copy them back by "
                "hand, and move that folder away to undo earlier resets."
            ) from None

    def held(self) -> list[Item]:
        return [item for item in self.manifest.items if os.path.lexists(self.folder / item.stored)]

    def holds_anything(self) -> bool:
        return bool(self.held() or self._change_files())

    def keep(self, change: Change) -> None:
        """Call before the change is made."""
        self._save(self.manifest)
        number = 1 + len(list(self.folder.glob("changes/*")))
        _write_json(self.folder / "changes" / f"{number:03}.json", change)

    def changes(self) -> list[Change]:
        """Those that are not undone, oldest first."""
        return [_read_change(path) for path in self._change_files()]

    def reverse_changes(self, reverse: Callable[[Change], str]) -> list[str]:
        """Newest first. After a kill, `reverse` may get the same change again."""
        said = []
        for path in reversed(self._change_files()):
            said.append(reverse(_read_change(path)))
            path.rename(path.with_suffix(".undone"))
        return said

    def _change_files(self) -> list[Path]:
        return sorted(self.folder.glob("changes/*.json"))

    def take(self, paths: Sequence[Path]) -> None:
        """Move all of them in, or none: half a session is worse than a whole one."""
        items = self.register(paths)
        for count, item in enumerate(items):
            try:
                move(Path(item.original), self.place(item))
            except OSError as error:
                for moved in items[:count]:
                    with contextlib.suppress(OSError):
                        move(self.folder / moved.stored, Path(moved.original))
                raise OSError(error.errno, error.strerror, item.original) from None

    def register(self, paths: Sequence[Path]) -> list[Item]:
        first = len(self.manifest.items) + 1
        items = [Item(str(path), f"files/{number}/{path.name}") for number, path in enumerate(paths, first)]
        if items:
            self._save(replace(self.manifest, items=(*self.manifest.items, *items)))
        return items

    def _save(self, manifest: Manifest) -> None:
        _write_json(self.folder / "manifest.json", manifest)
        self.manifest = manifest

    def place(self, item: Item) -> Path:
        make_private((self.folder / item.stored).parent)
        return self.folder / item.stored

    def finish_moves(self) -> None:
        """After a kill: complete whatever was on its way in or out."""
        for item in self.manifest.items:
            finish_move(Path(item.original), self.folder / item.stored)
            # A copy that cannot be completed is back in the archive, where the next undo finds it.
            with contextlib.suppress(OSError):
                finish_move(self.folder / item.stored, Path(item.original))

    def restore(self, displaced: "Archive") -> int:
        """Put all of it back or none, and whatever is in the way into `displaced`. Safe to repeat."""
        items = self.held()
        need_room([(self.folder / item.stored, Path(item.original)) for item in items])
        listed = {Path(item.original) for item in self.manifest.items}
        originals = {Path(item.original) for item in items}
        strangers = {side for path in originals for side in side_files(path)} - listed
        displaced.take(sorted(strangers | {path for path in originals if os.path.lexists(path)}))
        try:
            # Backwards, so that of two versions of one path the earlier is left in place.
            for item in reversed(items):
                original = Path(item.original)
                if os.path.lexists(original):
                    displaced.take([original])
                original.parent.mkdir(parents=True, exist_ok=True)
                move(self.folder / item.stored, original)
        except OSError:
            with contextlib.suppress(OSError):
                self._take_back(items, displaced)
            raise
        return len(items)

    def _take_back(self, items: Sequence[Item], displaced: "Archive") -> None:
        """After a restore that failed, the agent gets the files that it was working with."""
        for item in reversed(items):
            if os.path.lexists(item.original) and not os.path.lexists(self.folder / item.stored):
                move(Path(item.original), self.folder / item.stored)
        for item in displaced.held():
            if not os.path.lexists(item.original):
                move(displaced.folder / item.stored, Path(item.original))


def _write_json(path: Path, value: Struct) -> None:
    replace_private(path, (json.dumps(msgspec.to_builtins(value), indent=2) + "\n").encode())


def _read_change(path: Path) -> Change:
    try:
        return msgspec.convert(json.loads(read_regular(path)), Change)
    except (OSError, ValueError, msgspec.ValidationError):
        raise Refusal(
            f"Cannot read the old values in {shown(path)}. Move that file away to undo earlier resets."
        ) from None


def number_of(job: str) -> int | None:
    number = job.partition("-")[0]
    return int(number) if number.isdecimal() else None


def archive_names(root: Path) -> list[tuple[int, str]]:
    """Oldest first. The number in front gives the order, whatever the clock did."""
    try:
        names = [path.name for path in root.iterdir()]
    except OSError:
        return []
    return sorted((number, name) for name in names if (number := number_of(name)) is not None)


def next_to_undo(root: Path) -> Archive | None:
    """The newest reset or pruning that still holds something. Undos walk back through them."""
    for _, name in reversed(archive_names(root)):
        archive = Archive.load(root / name)
        if archive and archive.manifest.purpose != "undo" and archive.holds_anything():
            return archive
    return None
