"""Every command, once. The bindings, the footer, the help and the command palette are made from here."""

from collections.abc import Iterable

from msgspec import Struct
from textual.binding import Binding, BindingType
from textual.content import Content

from tui.look import hint


class Key(Struct, frozen=True):
    key: str
    label: str
    action: str
    help: str
    long_label: str = ""

    @property
    def title(self) -> str:
        return self.long_label or self.label

    @property
    def hint(self) -> Content:
        return hint(self.key, self.label, self.action)


EVIDENCE = Key("enter", "Evidence", "screen.evidence", "The lines behind a call, and its whole turn")
FILTER = Key("/", "Filter", "screen.filter", "Narrow the calls; -word leaves out")
SORT = Key(">", "Sort", "screen.sort", "By growth, by duration, or by time", "Sort calls")
CONTEXT = Key("c", "Context", "screen.context", "What fills it, and what made it jump")
DISMISS = Key("D", "Dismiss", "screen.dismiss_incident", "Hide an incident that is over")
LOG = Key("l", "Log", "screen.log", "Search it, and teach turnwatch a line", "Raw log")
INCIDENTS = Key("i", "Incidents", "screen.incidents", "Every incident, with its evidence")
FIND = Key("f", "Find", "screen.find", "Search the journal's turns by text", "Find a turn")
HANDOVERS = Key("h", "Handovers", "screen.handovers", "What survived each reset")
SOURCES = Key("s", "Sources", "screen.sources", "What is read, and what cannot be")
BREAKER = Key("b", "Breaker", "screen.breaker", "The breaker and all that it did")
OVERVIEW = Key("o", "All", "screen.overview", "A list to pick from, worst first", "All agents")
SESSIONS = Key("e", "Sessions", "screen.sessions", "Its sessions and their subagents")
NEXT_AGENT = Key("tab", "Agent", "screen.step_agent(1)", "Also Shift+Tab, and 1 to 9", "Next agent")

REPLAY = Key("p", "Replay", "screen.replay", "Go through the past; the watch goes on")

PLAY = Key("space", "Play", "screen.steer('PLAY_OR_PAUSE')", "Play the recording, or pause it", "Play, pause")
BACK = Key(
    "left", "Back", "screen.steer('PREVIOUS_CALL')", "With Shift, a twentieth of the span", "Previous call"
)
STEP = Key("right", "Step", "screen.steer('NEXT_CALL')", "With Shift, a twentieth of the span", "Next call")
EARLIER = Key("[", "Earlier", "screen.steer('PREVIOUS_LANDMARK')", "Or the reset before", "Prev. incident")
LATER = Key("]", "Later", "screen.steer('NEXT_LANDMARK')", "Or the next reset", "Next incident")
START = Key("home", "Start", "screen.steer('START')", "The start of the recording", "To the start")
END = Key("end", "End", "screen.steer('END')", "The end of the recording", "To the end")
GO_TO = Key("g", "Go to", "screen.go_to", "A time, like 17:58, or a turn")
FASTER = Key("+", "Faster", "screen.steer('FASTER')", "Up to an hour a second")
SLOWER = Key("-", "Slower", "screen.steer('SLOWER')", "Down to real time")
SKIP_IDLE = Key("S", "Skip idle", "screen.steer('SKIP_IDLE_OR_NOT')", "Never wait over a second for a call")
LIVE = Key("p", "Live", "screen.replay", "Leave the replay", "Back to live")

RESET = Key("r", "Reset", "screen.reset", "Shows the steps and asks first")
UNDO = Key("u", "Undo", "screen.undo", "Put back what a reset archived", "Undo reset")
PROTECT = Key("P", "Protect", "screen.protect", "Arm, alert and watch in the background")
ARM = Key("a", "Arm", "screen.arm", "Let the breaker reset by itself", "Arm breaker")
DISARM = Key("d", "Disarm", "screen.disarm", "Let the breaker only observe; asks first", "Disarm breaker")
PAUSE = Key("z", "Pause", "screen.pause", "Hold the breaker for a while", "Pause breaker")
RESUME = Key("Z", "Resume", "screen.resume", "End the breaker's pause", "Resume breaker")
RELEASE = Key("x", "Release", "screen.release", "Release the breaker's lock", "Release lock")
TRUST = Key("T", "Trust", "screen.trust", "Review a config that was only found", "Trust config")

THEME = Key("ctrl+t", "Next theme", "app.next_theme", "The choice is remembered")
PALETTE = Key("ctrl+p", "Commands", "app.command_palette", "Find a command by name")
HELP = Key("?", "Help", "screen.help", "Keys and symbols")
QUIT = Key("q", "Quit", "app.quit", "Waits for a reset that is under way")

LOOKING = (
    EVIDENCE,
    CONTEXT,
    FILTER,
    SORT,
    FIND,
    LOG,
    INCIDENTS,
    DISMISS,
    HANDOVERS,
    SOURCES,
    BREAKER,
    SESSIONS,
    OVERVIEW,
    NEXT_AGENT,
)
ACTING = (RESET, UNDO, PROTECT, ARM, DISARM, PAUSE, RESUME, RELEASE, TRUST)
STEERING = (PLAY, BACK, STEP, EARLIER, LATER, START, END, GO_TO, FASTER, SLOWER, SKIP_IDLE)
GENERAL = (THEME, PALETTE, HELP, QUIT)


def bindings(keys: Iterable[Key]) -> list[BindingType]:
    return [Binding(key.key, key.action, key.label) for key in keys]
