"""What fills the context: its parts, and its largest items."""

from textual.content import Content

from collectors.model.makeup import Item, Parts
from collectors.model.phrases import file_size, percent, rounded
from collectors.model.views import BYTES_PER_TOKEN
from tui import keys
from tui.look import ACCENT, BLANK, BOLD, GOOD, MUTED, WARNING, bar, joined, line, spread
from tui.panel import Drawing, Room, Scene

_STYLES = {"tool results": WARNING, "talk": ACCENT, "system": GOOD, "earlier": MUTED}
_NAMES = {"talk": "conversation", "system": "system, tools", "earlier": "from earlier"}


def parts_line(parts: Parts) -> Content:
    shares = (line((f"{name} ", MUTED), percent(share)) for name, share in parts.shares() if share >= 0.005)
    return line(("≈ ", MUTED), joined("  ", shares))


def part_bars(parts: Parts, width: int) -> list[Content]:
    return [
        line(
            (f"{_NAMES.get(name, name):<14}", MUTED),
            f"{'≈' + percent(share):>5} ",
            bar(share, width - 20, _STYLES[name]),
        )
        for name, share in parts.shares()
    ]


def item_row(item: Item, width: int) -> Content:
    turn = "" if item.turn is None else f"turn {item.turn}  "
    tokens = f"≈{rounded(item.bytes / BYTES_PER_TOKEN)} tokens"
    return spread(
        line(item.what), line((turn, MUTED), f"{file_size(item.bytes):>9}", (f"{tokens:>14}", MUTED)), width
    )


def draw_filling(scene: Scene, room: Room) -> Drawing:
    context = scene.view.context
    bars = part_bars(context.parts, room.width) if context.parts else []
    items = [item_row(item, room.width) for item in context.largest[: max(room.screen_height // 12, 1)]]
    return Drawing(
        [*bars, *([BLANK] if bars and items else []), *items],
        line(("What fills it", BOLD)),
        keys.CONTEXT.hint,
    )
