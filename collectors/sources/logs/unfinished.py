"""Say where a log stands while its last record is still open, without storing that record's text."""

from collections.abc import Mapping

from msgspec import structs

from collectors.parse.envelopes import Bare, Envelope, JsonChunks
from collectors.sources.logs.reader import LogReader, SavedReader
from collectors.sources.tail import Bookmark, Tail

Standing = tuple[Bookmark, Envelope | None, dict[str, SavedReader]]


def standing(tail: Tail, envelope: Envelope | None, readers: Mapping[str, LogReader]) -> Standing | None:
    """Just before the open record, so that it is read again. None if its end may be in the next block.

    Going back is no use where it would read something twice: in a file that mixes streams, or in a record
    that has told of an event already. There the open part is given up, so that all else can be stored.
    """
    bookmark = tail.bookmark()
    is_mid_line = isinstance(envelope, JsonChunks) and bool(envelope.partial)
    unfinished = [kind for kind, reader in readers.items() if reader.is_mid_record]
    if (is_mid_line or unfinished) and not tail.is_drained:
        return None
    saved = {kind: reader.save() for kind, reader in readers.items()}
    if unfinished and isinstance(envelope, Bare):
        (kind,) = unfinished
        lines = readers[kind].untold_lines()
        if lines and (place := tail.place_before(lines)) is not None:
            bookmark = structs.replace(bookmark, place=place)
            saved[kind] = readers[kind].save_before_held()
    return bookmark, JsonChunks() if is_mid_line else envelope, saved
