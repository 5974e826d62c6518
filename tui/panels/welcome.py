"""What the screen says when there is no agent to show."""

from collectors.model import run_advice
from collectors.model.phrases import percent
from tui.look import ACCENT, BLANK, BOLD, CRITICAL, KEY, MUTED, bar, line, marked, path_end, wrapped
from tui.panel import Drawing, Room, Scene

_WAYS_IN = {
    "turnwatch PATH": "watch a log, a journal or a folder",
    "turnwatch demo": "see it work on built-in agents",
    "turnwatch doctor": "what was found, and what was not understood",
    "turnwatch init": "write a config that names your agent",
}
_WIDEST = 78
LOOKING = Drawing([line(("Looking for agents…", MUTED))])


def draw_failure(reason: str, room: Room, title: str = "turnwatch could not start watching") -> Drawing:
    width = min(room.width, _WIDEST)
    heading = marked(("■", CRITICAL), (title, BOLD), width)
    return Drawing([*heading, BLANK, *wrapped(line(reason), width, "  ")])


def draw_loading(scene: Scene, room: Room) -> Drawing:
    width = min(room.width, _WIDEST)
    if scene.snapshot.loading is None:
        return draw_failure(" ".join(scene.snapshot.notices), room, "The replay could not begin")
    name, share = scene.snapshot.loading
    heading = line(("Reading the recording", BOLD), name and f" of {name}")
    return Drawing([heading, BLANK, line(bar(share, width - 5, ACCENT), f" {percent(share):>4}")])


def draw_welcome(scene: Scene, room: Room) -> Drawing:
    width = min(room.width, _WIDEST)
    lines = [line(("○ ", MUTED), ("No agent found", BOLD)), BLANK]
    if places := scene.snapshot.looked_in:
        most = max(room.screen_height - 21, 1)
        lines.append(line(("  Looked in", MUTED)))
        lines += [line("    ", path_end(place, width - 4)) for place in places[:most]]
        if len(places) > most:
            lines.append(line((f"    and {len(places) - most} more", MUTED)))
        lines.append(BLANK)
    lines.append(line(("  To see every call, start your agent in a shell, under PM2 or as a cluster", MUTED)))
    for command in (run_advice.in_a_shell(), run_advice.under_pm2(), run_advice.in_a_cluster()):
        lines += wrapped(line((command, KEY)), width, "  ")
    lines += [BLANK, line(("  Or try", MUTED))]
    for command, purpose in _WAYS_IN.items():
        lines += wrapped(line(purpose), width, (f"    {command:<19}", KEY))
    return Drawing(lines)
