"""The note for the agent that wakes. It becomes part of a prompt, so it holds our own words only."""

import shlex
import time
from pathlib import Path

from breaker.deadline import within
from breaker.files import append_lines, cause_of, shown
from breaker.sections import OWN_END, OWN_HEADING
from breaker.views import StepResult
from collectors.text import one_line

PATIENCE_S = 0.4


def compose(agent: str, now: float, reason: str, last_good_turn: int | None, archive: Path | None) -> str:
    turn = "--last-good" if last_good_turn is None else str(last_good_turn)
    which = "your last good turn" if last_good_turn is None else f"your last good turn, turn {turn},"
    lines = [
        f"{OWN_HEADING}context reset at {time.strftime('%Y-%m-%d %H:%M:%S %Z', time.localtime(now))}",
        "",
        f"turnwatch began a reset of your context: {reason}.",
        f"To pick up the thread, read {which} with "
        f"`turnwatch turn {turn} --agent {shlex.quote(one_line(agent))}`.",
    ]
    if archive is not None:
        lines.append(
            f"What it moved is archived in {shown(archive)}. Do not read that whole: it may not fit."
        )
    return "\n".join(["", *lines, OWN_END, ""])


def describe_note(path: Path) -> str:
    return f"Append a note to {shown(path)}"


def leave_note(path: Path, text: str) -> StepResult:
    """A failure is reported and stops nothing."""
    try:
        within(PATIENCE_S, lambda: append_lines(path, text.encode()))
    except TimeoutError:
        return StepResult(describe_note(path), ok=False, detail="the disk is slow, so we did not wait for it")
    except OSError as error:
        return StepResult(describe_note(path), ok=False, detail=cause_of(error))
    return StepResult(describe_note(path), ok=True)
