"""The keys along the bottom: as many as fit, and always help and quit."""

from tui import keys
from tui.look import hints, line, spread
from tui.panel import Drawing, Room, Scene


def draw_footer(scene: Scene, room: Room) -> Drawing:
    snapshot = scene.snapshot
    acts, several = not snapshot.read_only, len(snapshot.agents) > 1
    wanted = {
        keys.RESET: acts,
        keys.EVIDENCE: True,
        keys.FILTER: True,
        keys.LOG: True,
        keys.NEXT_AGENT: several,
        keys.UNDO: acts and scene.breaker.can_undo,
        keys.INCIDENTS: True,
        keys.OVERVIEW: several,
        keys.BREAKER: True,
        keys.SOURCES: True,
    }
    offered = [key.hint for key, useful in wanted.items() if useful and snapshot.agents] + [keys.PALETTE.hint]
    always = line(hints([keys.HELP.hint, keys.QUIT.hint]), " ")
    while offered and hints(offered).cell_length + always.cell_length + 3 > room.width:
        offered.pop()
    return Drawing([spread(line(" ", hints(offered)), always, room.width)])
