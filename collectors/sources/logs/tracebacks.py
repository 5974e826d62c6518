"""An exception's surroundings: which chain it is in, whose code raised it, and whether it ended the process."""

import zlib
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from collectors.model.patterns import lazy
from collectors.profiles.record import header_of, record_of_line, template_of
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.wording import Wording

EXCEPTION = lazy(r"(?:Uncaught )?(?:[\w.]*(?:Error|Exception)(?: ?\[\w+\])?(?::|$)|FATAL ERROR:|panic:)")
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
# A project's own folder may be named for a provider, and says nothing about any one frame.
_FOLDERS = lazy(
    r"""(?<![^\s"'(])(?=[^\s"'(/\\]*+[/\\])(?:[^\s"'(]*[/\\](?:(?:site|dist)-packages|node_modules)[/\\]"""
    r"""|[^\s"'(]*[/\\](?=[^\s"'(/\\]+[":]))"""
)
_FROM_THE_TOP = lazy(
    r"last\):\n.*(?:in _run_module_as_main|in <module>\n.*(?:\bmain\(|\brun\w*\(|\bimport \w|\bexit\())"
)
_SAYS_CAUGHT = lazy(r"(?i)error|exception|fail|:$")
_CARET = lazy(r"\s*\^+\s*$")
_SOURCE_PLACE = lazy(r"\S+:\d+$")
_FRAMES_CHARS = 12_000


class Traceback(Struct, frozen=True):
    """Python's latest chain of them."""

    serial: int  # of its first line
    heading: int  # stands for the template of the line that printed it
    end: int  # the place in the stream after the last frames, or after a message that goes on
    of_model: bool | None = None
    was_caught: bool = False
    is_from_the_top: bool = False
    has_raised: bool = False


def traceback_of(
    frames: str, serial: int, end: int, above: Iterator[str], last: Traceback | None, rules: Rules
) -> Traceback:
    """`frames` begins with the line that says "Traceback"; `above` has the lines before it, nearest first."""
    before = frames.partition("\n")[0].rpartition("Traceback")[0]
    heading = before if _SAYS_CAUGHT.search(before.rpartition(": ")[0][19:]) else next(above, "")
    of_model, is_from_the_top = owner_of(frames, rules), _FROM_THE_TOP.search(frames[:600]) is not None
    if last is not None and heading.startswith(_CHAINED):
        of_model = last.of_model or of_model
        return Traceback(last.serial, last.heading, end, of_model, last.was_caught, is_from_the_top)
    was_caught = not EXCEPTION.match(heading) and bool(
        header_of(heading).trouble or _SAYS_CAUGHT.search(heading)
    )
    of_model = of_model or (was_caught and Wording(heading, rules).has(Mark.PROVIDER)) or of_model
    key = zlib.crc32(template_of(record_of_line(heading if was_caught else "")).encode(errors="replace"))
    return Traceback(serial, key + 1, end, of_model, was_caught, is_from_the_top)


def owner_of(frames: str, rules: Rules) -> bool | None:
    """True if they pass through a provider's library, False if they end in another service's."""
    wording = Wording(_FOLDERS.sub("", frames[-_FRAMES_CHARS:]), rules)
    if wording.has(Mark.PROVIDER):
        return True
    libraries = (line.rpartition("-packages")[2][:30] for line in frames.split("\n") if "-packages" in line)
    innermost = " ".join(list(libraries)[-1:]).replace("_", " ")
    return False if Wording(innermost, rules).has(Mark.OTHER_SERVICE) else None


def ended_node(above: Iterator[str]) -> bool:
    """Node prints the place, the source and a caret above an error only as it dies of it."""
    lines = list(islice(above, 3))
    return (
        len(lines) == 3 and _CARET.match(lines[0]) is not None and _SOURCE_PLACE.match(lines[2]) is not None
    )
