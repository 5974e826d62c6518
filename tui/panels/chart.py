"""The context's size, reading by reading, with resets marked.

Readings are spaced evenly, so that a night's sleep does not squeeze the day's work.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from textual.content import Content

from collectors.model.phrases import clock, rounded
from collectors.model.views import CRITICAL_SHARE, WARN_SHARE, ContextPoint
from tui.look import ACCENT, CRITICAL, FAINT, MUTED, PLAIN, WARNING, Mark, line

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_WIDTH = 6
_WIDEST_READING = 6
_ROWS_FOR_DETAIL = 5


class _Column(Struct, frozen=True):
    tokens: int | None
    reset: bool


def share_style(share: float) -> str:
    return CRITICAL if share >= CRITICAL_SHARE else WARNING if share >= WARN_SHARE else ACCENT


def chart(
    points: Sequence[ContextPoint], window: int | None, width: int, height: int, now: float
) -> list[Content]:
    width -= _AXIS_WIDTH
    if not any(point.tokens for point in points) or width < 4 or height < 1:
        return []
    columns = _columns(points, width)
    ceiling = _ceiling(max(column.tokens or 0 for column in columns), window)
    detailed = height >= _ROWS_FOR_DETAIL
    rows = height - detailed
    warn_row = int(WARN_SHARE * window / ceiling * rows) if window and detailed else None
    lines = []
    for row in reversed(range(rows)):
        empty = ("╌" if row == warn_row else " ", FAINT)
        cells = [_cell(column, row, rows, ceiling, window) or empty for column in columns]
        cells += [empty] * (width - len(cells))
        label = rounded(ceiling) if row == rows - 1 else "80%" if row == warn_row else "0" if row == 0 else ""
        runs = (
            ("".join(cell[0] for cell in run), style) for style, run in groupby(cells, lambda cell: cell[1])
        )
        lines.append(line((f"{label:>4} ", MUTED), ("┤" if label else "│", FAINT), *runs))
    return [*lines, _call_axis(points, len(columns), width, now)] if detailed else lines


def sparkline(points: Sequence[ContextPoint], window: int | None, width: int) -> Content:
    """The chart in one row, without its axes."""
    columns = _columns(points, width) if points else []
    ceiling = _ceiling(max((column.tokens or 0 for column in columns), default=0), window)
    cells = [_cell(column, 0, 1, ceiling, window) or " " for column in columns]
    return line(*cells, " " * (width - len(cells)))


def _columns(points: Sequence[ContextPoint], width: int) -> list[_Column]:
    """Each column shows the peak of its readings, so that no spike is averaged away."""
    if len(points) <= width:
        resets = sum(point.tokens is None for point in points)
        readings = max(len(points) - resets, 1)
        room = min(width - resets, readings * _WIDEST_READING)
        widths = ((index + 1) * room // readings - index * room // readings for index in range(readings))
        return [
            _column([point]) for point in points for _ in range(1 if point.tokens is None else next(widths))
        ]
    # The newest reading has the last column to itself, so that the chart ends where the gauge stands.
    edges = [index * (len(points) - 1) // (width - 1) for index in range(width)]
    return [_column(points[start:end]) for start, end in pairwise([*edges, len(points)])]


def _column(points: Sequence[ContextPoint]) -> _Column:
    sizes = [point.tokens for point in points if point.tokens is not None]
    return _Column(max(sizes, default=None), reset=len(sizes) < len(points))


def _ceiling(peak: int, window: int | None) -> int:
    """The window, so that the chart agrees with the gauge."""
    if window:
        return max(window, peak)
    step: int = 10 ** (len(str(peak)) - 1)
    return (peak // step + 1) * step


def _cell(column: _Column, row: int, rows: int, ceiling: int, window: int | None) -> Mark | None:
    if column.reset and row == rows - 1:
        return "↺", f"bold {PLAIN}"
    eighths = max(round((column.tokens or 0) / ceiling * rows * 8), 1) - row * 8
    if not column.tokens or eighths <= 0:
        return ("┊", MUTED) if column.reset else None
    return _EIGHTHS[min(eighths, 8)], f"{share_style(column.tokens / window if window else 0)} 60%"


def _call_axis(points: Sequence[ContextPoint], width: int, room_in_all: int, now: float) -> Content:
    """It counts calls, however uneven their pace, so only its ends have a time."""
    first, last = ("" if point.time is None else clock(point.time, now) for point in (points[0], points[-1]))
    calls = sum(point.tokens is not None for point in points)
    middle = f" {calls:,} call{'s' * (calls != 1)}, evenly spaced "
    room = width - len(first) - len(last)
    return line(
        " " * _AXIS_WIDTH,
        (
            f"{first}{middle.center(room)}{last}" if len(middle) <= room else middle.strip()[:room_in_all],
            MUTED,
        ),
    )
