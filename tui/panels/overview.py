"""Agents as the rows of the overview, and one agent's sessions as a tree."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from msgspec import Struct
from textual.content import Content

from collectors.model.events import Event
from collectors.model.phrases import ago, duration, percent
from collectors.model.views import AgentView, ContextView, SessionView
from tui.look import BLANK, BOLD, DOT, FAINT, MUTED, STATUS_MARKS, bar, joined, line, padded, path_end
from tui.panels.agents import short_name
from tui.panels.chart import share_style, sparkline
from tui.panels.events import mark_of

_SPARK_WIDTH = 10
_AGE_WIDTH = 10
_FIGURES_WIDTH = 7 + _SPARK_WIDTH + 2 + _AGE_WIDTH
_SHORTEST_HEADLINE = 12
_ROOMY = 100

Branch = tuple[str, SessionView]  # what joins it to its parent, and the session


class Columns(Struct, frozen=True):
    """Sized to every agent, so that they hold still while the list scrolls."""

    state: int
    name: int
    origin: int
    has_headline: bool

    @classmethod
    def of(cls, views: Sequence[AgentView], width: int) -> "Columns":
        names = max((len(view.name) for view in views), default=0) + 2
        origins = max((len(_origin(view)) for view in views), default=0)
        state = 11 if width >= _ROOMY or not origins else 2
        room = min(width - state - _FIGURES_WIDTH, 64)
        name = max(min(names, room * 3 // 5 if not origins else max(room // 2, room - origins - 2)), 7)
        origin = max(min(origins + 2, room - name), 0) if origins else 0
        return cls(state, name, origin, width - state - name - origin - _FIGURES_WIDTH >= _SHORTEST_HEADLINE)

    def heading(self) -> Content:
        left = (
            "".ljust(self.state)
            + "agent".ljust(self.name)
            + "harness · project"[: self.origin].ljust(self.origin)
        )
        return line((left + " context".ljust(_FIGURES_WIDTH - _AGE_WIDTH) + "last ok", MUTED))

    def row(self, view: AgentView, now: float) -> Content:
        status, share = view.verdict.status, view.context.share
        symbol, style = STATUS_MARKS[status]
        return line(
            (f"{symbol} {status}".ljust(self.state)[: self.state], style),
            padded(short_name(view.name, self.name - 2).stylize(BOLD), self.name),
            padded(short_name(_origin(view), self.origin - 2).stylize(MUTED), self.origin)
            if self.origin
            else "",
            f"{'–' if share is None else percent(share):>5}  ",
            sparkline(view.chart, view.context.window, _SPARK_WIDTH),
            (f"  {_since(view.last_ok, now):<{_AGE_WIDTH}}", MUTED),
            view.verdict.headline if self.has_headline else "",
        )


def _origin(view: AgentView) -> str:
    return " · ".join(filter(None, (view.harness, view.project and PurePath(view.project).name)))


def _since(event: Event | None, now: float) -> str:
    if event is None or event.time is None:
        return "–" if event is None else "no time"
    return "<1 min" if now - event.time < 60 else duration(now - event.time)


def agent_summary(view: AgentView, width: int) -> list[Content]:
    """What the row under the cursor has no room for."""
    project = view.project and path_end(view.project, width // 2)
    facts = [(fact, MUTED) for fact in (view.harness, project) if fact]
    verdict = line((view.verdict.headline, STATUS_MARKS[view.verdict.status][1]), " ", view.verdict.detail)
    return [joined(DOT, [(view.name, BOLD), *facts]), verdict]


def branches(sessions: Sequence[SessionView], indent: str | None = None) -> Iterator[Branch]:
    for index, session in enumerate(sessions):
        is_last = index == len(sessions) - 1
        yield "" if indent is None else indent + ("└ " if is_last else "├ "), session
        yield from branches(session.subagents, "" if indent is None else indent + ("  " if is_last else "│ "))


def session_row(branch: Branch, width: int, now: float) -> Content:
    twig, session = branch
    id_width = 38 if width >= _ROOMY else 16
    name = line((twig, FAINT), short_name(session.id, id_width - len(twig)).stylize("" if twig else BOLD))
    last = session.last_event
    outcome = BLANK
    if last is not None:
        when = "" if last.time is None else f" {ago(last.time, now)}"
        symbol, style = mark_of(last.kind)
        outcome = line((f"{symbol} {last.kind.words}", style), (when, MUTED))
    calls = f"{session.calls:,} call{' ' if session.calls == 1 else 's'}"
    return line(padded(name, id_width), _occupancy(session.context), (f" {calls:>11}  ", MUTED), outcome)


def _occupancy(context: ContextView) -> Content:
    tokens = line(("unknown", MUTED)) if context.tokens is None else line(f"{context.tokens:,}")
    tokens = tokens.pad_left(max(10 - tokens.cell_length, 1))
    if (share := context.share) is None:
        return tokens.pad_right(12)
    return line(tokens, f" {percent(share):>4} ", bar(share, 6, share_style(share)))
