"""The keys along the bottom: as many as fit, and always help and quit."""

from textual.content import Content

from tui import keys
from tui.look import hint, hints, line, spread
from tui.panel import Drawing, Room, Scene


def draw_footer(scene: Scene, room: Room) -> Drawing:
    snapshot = scene.snapshot
    acts, several = not snapshot.read_only, len(snapshot.agents) > 1
    wanted = {
        keys.RESET: acts,
        keys.EVIDENCE: True,
        keys.FILTER: True,
        keys.LOG: True,
        keys.OVERVIEW: several,
        keys.REPLAY: True,
        keys.CONTEXT: True,
        keys.NEXT_AGENT: several,
        keys.UNDO: acts and scene.breaker.can_undo,
        keys.INCIDENTS: True,
        keys.SESSIONS: bool(scene.view.sessions),
        keys.FIND: True,
        keys.HANDOVERS: True,
        keys.BREAKER: True,
        keys.SOURCES: True,
    }
    return _footer([key.hint for key, useful in wanted.items() if useful and snapshot.agents], room)


def draw_replay_footer(scene: Scene, room: Room, *, over_live: bool) -> Drawing:
    leave = [keys.LIVE.hint] if over_live else []
    if scene.snapshot.playhead is None:
        return _footer(leave, room)
    several = [keys.NEXT_AGENT] if len(scene.snapshot.agents) > 1 else []
    moves = [hint("←→", "Step", keys.STEP.action), hint("[ ]", "Incident", keys.LATER.action)]
    others = (
        keys.GO_TO,
        keys.LOG,
        *several,
        keys.FILTER,
        keys.FIND,
        keys.INCIDENTS,
        keys.HANDOVERS,
        keys.BREAKER,
    )
    return _footer([*leave, keys.EVIDENCE.hint, *moves, *(key.hint for key in others)], room)


def _footer(wanted: list[Content], room: Room) -> Drawing:
    offered = [*wanted, keys.PALETTE.hint]
    always = line(hints([keys.HELP.hint, keys.QUIT.hint]), " ")
    while offered and hints(offered).cell_length + always.cell_length + 3 > room.width:
        offered.pop()
    return Drawing([spread(line(" ", hints(offered)), always, room.width)])
