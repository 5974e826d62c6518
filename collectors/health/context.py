"""How full the context is, and when it will be full."""

from collections.abc import Mapping, Sequence

from collectors.health.session import Session
from collectors.health.windows import assumed_window
from collectors.model.views import MODEL_TABLE, ContextPoint, ContextView, SessionView

_FORECAST_POINTS = 30
_MIN_FORECAST_POINTS = 3
_RECENT_SESSIONS = 8


def context_view(
    session: Session, chart: Sequence[ContextPoint], configured_window: int | None, estimate: int | None
) -> ContextView:
    """`estimate` is from the session file's size, and is used only if no tokens were ever logged."""
    estimated = estimate is not None and not chart_has_tokens(chart)
    tokens = estimate if estimated else session.tokens
    window, source = _window(session, configured_window, tokens)
    is_filling = session.tokens and not session.overflows.count
    full_in_s, full_in_calls = _forecast(chart, window) if window and is_filling else (None, None)
    return ContextView(
        tokens=tokens,
        window=window,
        window_source=source,
        estimated=estimated or (tokens is not None and session.size_is_inferred),
        rejected_tokens=session.rejected_tokens,
        full_in_s=full_in_s,
        full_in_calls=full_in_calls,
        model=session.model,
        was_reset=tokens is None and session.was_reset,
        parts=session.filling.parts(session.tokens),
        largest=session.filling.largest(session.tokens),
    )


def session_views(sessions: Mapping[str, Session], configured_window: int | None) -> tuple[SessionView, ...]:
    """A subagent's id is its parent's, a slash and its own. One whose parent is not known stands alone."""
    families: dict[str, list[str]] = {}
    for name in sorted(filter(None, sessions), key=lambda name: -sessions[name].last_seen):
        parent = name.partition("/")[0] if sessions[name].subagent else name
        families.setdefault(parent if parent in sessions else name, []).append(name)

    def view(name: str, family: Sequence[str] = ()) -> SessionView:
        session = sessions[name]
        subagents = tuple(view(child) for child in family[:_RECENT_SESSIONS] if child != name)
        context = context_view(session, (), configured_window, None)
        return SessionView(name, context, session.calls, session.last_event, subagents)

    return tuple(view(*family) for family in list(families.items())[:_RECENT_SESSIONS])


def chart_has_tokens(chart: Sequence[ContextPoint]) -> bool:
    return any(point.tokens is not None for point in reversed(chart))


def _window(session: Session, configured: int | None, tokens: int | None) -> tuple[int | None, str | None]:
    if configured:
        return configured, "config"
    if session.window:
        return session.window, "agent's files"
    assumed = (
        assumed_window(session.model, max(session.peak, tokens or 0), session.harness)
        if session.model
        else None
    )
    return (assumed, MODEL_TABLE) if assumed else (None, None)


def _forecast(chart: Sequence[ContextPoint], window: int) -> tuple[float | None, int | None]:
    """A straight line through the growth since the last reset or drop."""
    run: list[tuple[float | None, int]] = []
    for point in reversed(chart[-_FORECAST_POINTS:]):
        if point.tokens is None or (run and point.tokens > run[-1][1] * 1.1):
            break
        run.append((point.time, point.tokens))
    if len(run) < _MIN_FORECAST_POINTS:
        return None, None
    (last_time, last), (first_time, first) = run[0], run[-1]
    if last <= first or last >= window:
        return None, None
    runs_left = (window - last) / (last - first)
    timed = last_time is not None and first_time is not None and last_time > first_time
    seconds = runs_left * (last_time - first_time) if timed and last_time and first_time else None
    return seconds, max(round(runs_left * (len(run) - 1)), 1)
