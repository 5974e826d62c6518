"""The symbols and styles that the whole screen shares, and the one door through which text reaches it."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from textual.content import Content
from textual.style import Style

from collectors.model.events import Kind
from collectors.model.text import printable
from collectors.model.views import Status

GOOD, WARNING, CRITICAL = "$success", "$warning", "$error"
ACCENT, MUTED, FAINT = "$primary", "$text-muted", "$border-blurred"
PLAIN, BOLD, KEY = "$foreground", "bold", "bold $primary"

Mark = tuple[str, str]  # a symbol and its style; the symbol alone tells the state
Part = str | tuple[str, str] | Content

STATUS_MARKS: dict[Status, Mark] = {
    Status.HEALTHY: ("●", GOOD),
    Status.WARNING: ("▲", WARNING),
    Status.CRITICAL: ("■", CRITICAL),
    Status.UNKNOWN: ("○", MUTED),
}
KIND_MARKS: dict[Kind, Mark] = {
    Kind.OK: ("·", GOOD),
    Kind.TRUNCATED: ("»", WARNING),
    Kind.PREMATURE_END: ("✕", WARNING),
    Kind.REASONING_ONLY: ("r", WARNING),
    Kind.REASONING_EXHAUSTED: ("R", CRITICAL),
    Kind.EMPTY_RESPONSE: ("e", WARNING),
    Kind.CONTEXT_OVERFLOW: ("!", CRITICAL),
    Kind.RATE_LIMITED: ("~", WARNING),
    Kind.QUOTA_EXHAUSTED: ("$", CRITICAL),
    Kind.AUTH_ERROR: ("A", CRITICAL),
    Kind.PROVIDER_ERROR: ("P", WARNING),
    Kind.NETWORK_ERROR: ("N", WARNING),
    Kind.REQUEST_ERROR: ("E", WARNING),
    Kind.REFUSED: ("#", WARNING),
    Kind.CANCELLED: ("c", MUTED),
    Kind.UNKNOWN: ("?", MUTED),
    Kind.CONTEXT_RESET: ("↺", ACCENT),
    Kind.COMPACTION: ("≡", ACCENT),
    Kind.PROCESS_EXIT: ("↓", CRITICAL),
}
DONE: Mark = ("✓", GOOD)
FAILED: Mark = ("✕", CRITICAL)
SKIPPED: Mark = ("–", MUTED)
BLANK = Content("")
DOT: Mark = (" · ", MUTED)


def line(*parts: Part) -> Content:
    """One line. Strings are never read as markup, and lose whatever a terminal would obey."""
    return Content.assemble(*map(_inert, parts))


def _inert(part: Part) -> Content:
    if isinstance(part, Content):
        return part
    text, style = (part, "") if isinstance(part, str) else part
    text = printable(text).replace("\n", " ")
    return Content.styled(text, style) if style and text else Content(text)


def joined(separator: Part, parts: Iterable[Part]) -> Content:
    return _inert(separator).join([_inert(part) for part in parts])


def stacked(lines: Iterable[Content]) -> Content:
    return Content("\n").join(list(lines))


def fit(text: Content, width: int) -> Content:
    return text.truncate(width, ellipsis=True) if width > 0 else BLANK


def padded(text: Content, width: int) -> Content:
    text = fit(text, width)
    return text.pad_right(max(width - text.cell_length, 0))


def spread(left: Content, right: Content, width: int) -> Content:
    """One at each edge. When both do not fit, the left one gives way."""
    return line(padded(left, width - right.cell_length - 1), " ", right)


def wrapped(text: Content, width: int, lead: Part = "", most: int | None = None) -> list[Content]:
    """Lines that hang from `lead`. What does not fit in `most` of them gives way to an ellipsis."""
    first = line(lead)
    room = max(width - first.cell_length, 4)
    lines = [piece.rstrip() for piece in text.wrap(room)] or [BLANK]
    if most is not None and len(lines) > most:
        lines = [*lines[: most - 1], fit(lines[most - 1] + " …", room)]
    return [first + lines[0], *(piece.pad_left(first.cell_length) for piece in lines[1:])]


def marked(mark: Mark, text: Part, width: int, most: int | None = None) -> list[Content]:
    """A paragraph that hangs from its symbol."""
    return wrapped(line(text), width, line(mark, " "), most)


def section(title: str, width: int) -> Content:
    return line((title, BOLD), (" " + "─" * (width - len(title) - 1), FAINT))


def path_end(path: str, width: int) -> str:
    """A path cut at the front, because the file's name is what tells paths apart."""
    path = printable(path)
    if cell_len(path) <= width:
        return path
    path = path[-max(width, 1) :]
    while path and cell_len(path) >= width:
        path = path[1:]
    return f"…{path}"


def bar(share: float, width: int, style: str) -> Content:
    width = max(width, 0)
    filled = min(max(round(share * width), 1 if share > 0 else 0), width)
    return line(("█" * filled, style), ("░" * (width - filled), FAINT))


def clickable(text: Content, action: str) -> Content:
    """`action` is always our own text: never build it from a name or a path."""
    return text.stylize(Style.from_meta({"@click": action}))


def hint(key: str, label: str, action: str = "") -> Content:
    text = line((key, KEY), " ", (label, PLAIN))
    return clickable(text, action) if action else text


def hints(items: Sequence[Content]) -> Content:
    return joined("  ", items)
