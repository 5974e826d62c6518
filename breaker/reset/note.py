"""The note for the agent that wakes. It becomes part of a prompt, so it holds our own words only."""

import shlex
import time
from pathlib import Path

from breaker.files import append_lines, cause_of, shown
from breaker.views import StepResult
from collectors.handover.notes import OWN_END, OWN_HEADING, stamp
from collectors.model.deadline import within
from collectors.model.text import inline_code, one_line

TIMEOUT_S = 0.4


def compose(
    agent: str,
    now: float,
    reason: str,
    last_good_turn: int | None,
    archive: Path | None,
    config: Path | None = None,
    number: int | None = None,
) -> str:
    """`number` is the reset's. It keeps the commands true when later turns have the same numbers."""
    which = (
        "your last good turn" if last_good_turn is None else f"your last good turn, turn {last_good_turn},"
    )
    options = ["--reset", str(number)] if number else []
    # The agent runs them in its own folder, where our config may not be found.
    # A line break in the path would start a line of the notes.
    if config is not None and str(config.absolute()).isprintable():
        options = ["--config", str(config.absolute()), *options]
    turn = "--last-good" if last_good_turn is None else str(last_good_turn)
    lines = [
        f"{OWN_HEADING}context reset at {time.strftime('%Y-%m-%d %H:%M:%S %Z', time.localtime(now))}",
        "",
        f"turnwatch began a reset of your context: {reason}.",
        f"To pick up the thread, run {_command('brief', one_line(agent), *options)}.",
        f"Read {which} with {_command('turn', turn, '--agent', one_line(agent), *options)}.",
    ]
    if archive is not None:
        lines.append(
            f"What it moved is archived in {shown(archive)}. Do not read that whole: it may not fit."
        )
    return "\n".join(["", *lines, OWN_END, ""])


def _command(*words: str) -> str:
    return inline_code(shlex.join(["turnwatch", *words]))


def describe_note(path: Path) -> str:
    return f"Append a note to {shown(path)}"


def leave_note(path: Path, text: str) -> StepResult:
    """A failure is reported and stops nothing."""

    def append() -> None:
        body = text.rpartition(OWN_END)[0]
        append_lines(path, f"{body}{stamp(path, time.time())}\n{OWN_END}\n".encode())

    try:
        within(TIMEOUT_S, append)
    except TimeoutError:
        return StepResult(describe_note(path), ok=False, detail="the disk is slow, so we did not wait for it")
    except OSError as error:
        return StepResult(describe_note(path), ok=False, detail=cause_of(error))
    return StepResult(describe_note(path), ok=True)
