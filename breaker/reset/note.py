"""The note for the agent that wakes. It becomes part of a prompt, so it holds our own words only."""

import re
import shlex
import time
from pathlib import Path

from breaker.files import append_lines, cause_of, shown
from breaker.reset.sections import OWN_END, OWN_HEADING
from breaker.views import StepResult
from collectors.model.deadline import within
from collectors.model.text import one_line

TIMEOUT_S = 0.4


def compose(
    agent: str,
    now: float,
    reason: str,
    last_good_turn: int | None,
    archive: Path | None,
    config: Path | None = None,
) -> str:
    which = (
        "your last good turn" if last_good_turn is None else f"your last good turn, turn {last_good_turn},"
    )
    lines = [
        f"{OWN_HEADING}context reset at {time.strftime('%Y-%m-%d %H:%M:%S %Z', time.localtime(now))}",
        "",
        f"turnwatch began a reset of your context: {reason}.",
        f"To pick up the thread, read {which} with {_command(agent, last_good_turn, config)}.",
    ]
    if archive is not None:
        lines.append(
            f"What it moved is archived in {shown(archive)}. Do not read that whole: it may not fit."
        )
    return "\n".join(["", *lines, OWN_END, ""])


def _command(agent: str, turn: int | None, config: Path | None) -> str:
    """As inline code. The agent runs it in its own folder, where our config would not be found."""
    words = ["turnwatch", "turn", "--last-good" if turn is None else str(turn), "--agent", one_line(agent)]
    # A line break in the path would start a line of the notes.
    if config is not None and str(config.absolute()).isprintable():
        words += ["--config", str(config.absolute())]
    command = shlex.join(words)
    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    return f"{fence}{command}{fence}"


def describe_note(path: Path) -> str:
    return f"Append a note to {shown(path)}"


def leave_note(path: Path, text: str) -> StepResult:
    """A failure is reported and stops nothing."""
    try:
        within(TIMEOUT_S, lambda: append_lines(path, text.encode()))
    except TimeoutError:
        return StepResult(describe_note(path), ok=False, detail="the disk is slow, so we did not wait for it")
    except OSError as error:
        return StepResult(describe_note(path), ok=False, detail=cause_of(error))
    return StepResult(describe_note(path), ok=True)
