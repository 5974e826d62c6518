"""What a user says of one line of a log, and what follows from it."""

from enum import StrEnum

from msgspec import Struct

from collectors.model.events import Kind


class Meaning(StrEnum):
    GOOD_CALL = "A good call"
    FAILURE = "A failed call"
    RESET = "A reset of the context"
    SIZE = "It holds the prompt's size"
    NOT_OURS = "Not about the model"


class Figure(Struct, frozen=True):
    """A number in the line: a field's, or one that stands among words."""

    label: str
    name: str | None = None
    span: tuple[int, int] = (0, 0)
    value: str = ""
    within: str | None = None  # the path of its object, where another has a field of the same name


class Lesson(Struct, frozen=True):
    line: str
    meaning: Meaning
    kind: Kind | None = None  # of a failure
    figure: Figure | None = None
    words: int | None = (
        None  # it is for the lines that begin with this many of its words, not for its template
    )


class Preview(Struct, frozen=True):
    template: str
    before: dict[Kind, int]
    after: dict[Kind, int]
    sizes: tuple[int | None, int | None]  # of the context, before and after
    whitewashed: int  # failures that would count as good calls
    hidden: int  # failures that would not count at all
    words: tuple[int, int] = (0, 0)  # how many of the line's words must match, and how many it has

    @property
    def changes_nothing(self) -> bool:
        return self.before == self.after and self.sizes[0] == self.sizes[1]
