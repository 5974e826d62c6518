"""The context gauge: how full, how that came about, and when it will fill."""

from textual.content import Content

from collectors.model.phrases import duration, percent
from collectors.model.views import CRITICAL_SHARE, WARN_SHARE, ContextView
from tui import keys
from tui.look import BLANK, BOLD, CRITICAL, DOT, MUTED, WARNING, bar, line, wrapped
from tui.panel import TALL_ROWS, Drawing, Room, Scene
from tui.panels.chart import chart, share_style
from tui.panels.filling import parts_line

_SHORTEST_BAR = 4


def draw_context(scene: Scene, room: Room) -> Drawing:
    context = scene.view.context
    lines = [*_gauge(context, room.width), *_flowed(_remarks(context), room.width)]
    if not scene.view.chart and context.tokens is None and not (scene.view.harness or scene.view.is_recorded):
        lines += wrapped(
            line(("`turnwatch run` would show it, with no change to the agent.", MUTED)), room.width
        )
    if context.parts and room.screen_height < TALL_ROWS:
        lines.append(parts_line(context.parts))
    if room.height - len(lines) >= 8:
        lines.append(BLANK)
    lines += chart(scene.view.chart, context.window, room.width, room.height - len(lines), scene.now)
    model = line(DOT, (context.model, MUTED)) if context.model else BLANK
    return Drawing(
        lines, line(("Context", BOLD), model), line(_window_source(context), "  ", keys.CONTEXT.hint)
    )


def _gauge(context: ContextView, width: int) -> list[Content]:
    window = f" / {'≈' * context.is_window_assumed}{context.window:,}" if context.window else ""
    if context.tokens is None:
        return wrapped(line(("unknown", BOLD), (window, MUTED)), width)
    count = line((f"{'≈' if context.estimated else ''}{context.tokens:,}", BOLD))
    if (share := context.share) is None:
        return wrapped(line(count, (" tokens, window unknown", MUTED)), width)
    style = share_style(share)
    figures = line(count, (window, MUTED), "  ", (percent(share), f"bold {style}"))
    rest = width - figures.cell_length - 2
    return (
        [line(figures, "  ", bar(share, rest, style))] if rest >= _SHORTEST_BAR else wrapped(figures, width)
    )


def _remarks(context: ContextView) -> list[Content]:
    share = context.share or 0
    remarks = []
    if context.rejected_tokens is not None:
        remarks.append((f"! Rejected: {context.rejected_tokens:,} tokens", CRITICAL))
    if share >= CRITICAL_SHARE:
        remarks.append(("■ Full" if share >= 1 else "■ Nearly full", CRITICAL))
    elif share >= WARN_SHARE:
        remarks.append(("▲ Filling up", WARNING))
    if context.tokens is None:
        why = "reset; the next call will show the size" if context.was_reset else "no size has been recorded"
        remarks.append((why, MUTED))
    elif context.estimated:
        remarks.append(("an estimate", MUTED))
    if forecast := _forecast(context):
        remarks.append((forecast, MUTED))
    return [line(remark) for remark in remarks]


def _forecast(context: ContextView) -> str:
    calls = context.full_in_calls
    in_calls = "" if calls is None else f"{calls:,} call{'' if calls == 1 else 's'}"
    if context.full_in_s is None:
        return in_calls and f"full in about {in_calls}"
    when = "under a minute" if context.full_in_s < 60 else f"about {duration(context.full_in_s)}"
    return f"full in {when}" + (in_calls and f" ({in_calls})")


def _flowed(remarks: list[Content], width: int) -> list[Content]:
    """As many to a line as fit, each one whole."""
    lines: list[Content] = []
    for remark in remarks:
        if lines and lines[-1].cell_length + 3 + remark.cell_length <= width:
            lines[-1] = line(lines[-1], DOT, remark)
        else:
            lines.append(remark)
    return lines


def _window_source(context: ContextView) -> str:
    if not context.window:
        return "set context_window in the config" if context.tokens else ""
    if context.is_window_assumed:
        return "window assumed from the model"
    return f"window from the {context.window_source}" if context.window_source else ""
