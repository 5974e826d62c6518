"""Write the same headings, paragraphs and tables for a terminal or as Markdown."""

import re
import textwrap
from collections.abc import Sequence
from typing import Protocol

import click

from collectors.model.text import one_line, printable

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#!]|@(?=\w)|(?<=\w):(?=//)|(?<=www)\.")
_LONGEST_TEXT = 2000


class Page(Protocol):
    lines: list[str]

    def title(self, text: str) -> None: ...

    def heading(self, text: str) -> None: ...

    def paragraph(self, text: str, *, lead: str = "") -> None:
        """`lead` stands out at its start."""

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None: ...

    def quote(self, lines: Sequence[str]) -> None:
        """Text from a log, shown as it is."""


def _plain(text: str) -> str:
    return one_line(text, _LONGEST_TEXT)


class TerminalPage:
    """Bold is taken out again by `click.echo` where the output is not a terminal."""

    def __init__(self) -> None:
        import shutil

        self.lines: list[str] = []
        self._width = max(min(shutil.get_terminal_size((100, 24)).columns, 120), 40)

    def title(self, text: str) -> None:
        self.lines += [*([""] if self.lines else []), click.style(_plain(text), bold=True, underline=True)]

    def heading(self, text: str) -> None:
        self.lines += ["", click.style(_plain(text), bold=True)]

    def paragraph(self, text: str, *, lead: str = "") -> None:
        lead = _plain(lead)
        if lead and self.lines[-1].startswith("    "):
            self.lines.append("")
        wrapped = textwrap.wrap(_plain(f"{lead} {text}"), self._width - 2, break_on_hyphens=False) or [""]
        wrapped[0] = wrapped[0].replace(lead, click.style(lead, bold=True), 1) if lead else wrapped[0]
        self.lines += [f"  {line}" for line in wrapped]

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        cells = [[_plain(cell) for cell in row] for row in (header, *rows)]
        widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
        for row in cells:
            padded = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            self.lines.append("  " + (click.style(padded, dim=True) if row is cells[0] else padded))

    def quote(self, lines: Sequence[str]) -> None:
        self.lines += [f"    {printable(line)}" for line in lines]


class MarkdownPage:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def title(self, text: str) -> None:
        self._block(f"## {_escaped(text)}")

    def heading(self, text: str) -> None:
        self._block(f"### {_escaped(text)}")

    def paragraph(self, text: str, *, lead: str = "") -> None:
        self._block(f"**{_escaped(lead)}** {_escaped(text)}" if lead else _escaped(text))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        first, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows))
        self._block(first, "|" + "---|" * len(header), *rest)

    def quote(self, lines: Sequence[str]) -> None:
        lines = [printable(line) for line in lines]
        longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
        fence = "`" * max(longest + 1, 3)
        self._block(f"{fence}text", *lines, fence)

    def _block(self, *lines: str) -> None:
        self.lines += [*([""] if self.lines else []), *lines]


def _escaped(text: str) -> str:
    """A backslash does not stop GitHub from pinging an @name; a zero-width space does."""
    return _MARKDOWN.sub(lambda mark: "@\u200b" if mark[0] == "@" else "\\" + mark[0], _plain(text))
