"""The files that an agent is read from, and what is wrong with any of them."""

from collectors.model.views import AgentView, SourceState, SourceView
from tui import keys
from tui.look import BLANK, BOLD, DONE, MUTED, SKIPPED, WARNING, Mark, line, marked, path_end, spread, wrapped
from tui.panel import Drawing, Room, Scene
from tui.panels.events import blind_spots

_FINE: dict[SourceState, Mark] = {SourceState.OK: DONE, SourceState.EMPTY: SKIPPED}
_TROUBLE: Mark = ("▲", WARNING)
_LISTED = 4
_NONE = Drawing([line(("This agent has no log and no journal.", MUTED))], line(("Sources", BOLD)))


def troubled(view: AgentView) -> list[SourceView]:
    return [source for source in view.sources if source.state not in _FINE]


def _worst_first(view: AgentView) -> list[SourceView]:
    return sorted(view.sources, key=lambda source: source.state in _FINE)


def draw_sources(scene: Scene, room: Room) -> Drawing:
    lines = []
    for source in troubled(scene.view)[:_LISTED]:
        symbol, style = _FINE.get(source.state, _TROUBLE)
        path = path_end(source.path, room.width - len(source.state) - 12)
        left = line((symbol, style), (f" {source.role:<8} ", MUTED), path)
        lines.append(spread(left, line((source.state, style)), room.width))
    return Drawing(lines, _NONE.title, keys.SOURCES.hint)


def draw_source_details(scene: Scene, room: Room) -> Drawing:
    lines = []
    for source in _worst_first(scene.view):
        mark = _FINE.get(source.state, _TROUBLE)
        lines += [BLANK, *marked(mark, line((source.role, BOLD), " ", (source.state, mark[1])), room.width)]
        lines += wrapped(line(source.path), room.width, "  ")
        if source.detail:
            lines += wrapped(line((source.detail, MUTED)), room.width, "  ")
    if unseen := blind_spots(scene.view, room.width):
        lines += [BLANK, *unseen]
    return Drawing(lines[1:]) if lines else _NONE
