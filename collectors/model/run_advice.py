"""What to tell someone whose agent's calls are not seen."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from collectors.model.text import mask_secrets, one_line

OTHER_WAYS = (
    "A known harness's transcripts are read without it, "
    "and `turnwatch guard --observe` records any program's calls"
)
EXAMPLE = ("node", "agent.js")


def in_a_shell(command: Sequence[str] = EXAMPLE) -> str:
    return _line("turnwatch", "run", "--", *command)


def under_pm2(name: str = "sol", command: Sequence[str] = EXAMPLE, folder: Path | None = None) -> str:
    where = ("--cwd", str(folder)) if folder else ()
    start = _line("pm2", "start", "turnwatch", "--name", name, *where, "--interpreter", "none", "--")
    return f"{start} {_line('run', '--', *command)}"


def in_a_cluster(
    name: str = "sol", script: Sequence[str] = EXAMPLE[1:], workers: int = 2, folder: Path | None = None
) -> str:
    """`script` is its path, and then its arguments."""
    where = ("--cwd", str(folder)) if folder else ()
    start = _line("pm2", "start", script[0], "--name", name, *where, "-i", str(workers))
    arguments = f" {_line('--', *script[1:])}" if script[1:] else ""
    return f'{start} --node-args="$(turnwatch run --node-args)"{arguments}'


def in_place_of(name: str, start: str) -> str:
    return f"{_line('pm2', 'delete', name)} && {start}"


def _line(*words: str) -> str:
    return mask_secrets(shlex.join(one_line(word, 300) for word in words))
