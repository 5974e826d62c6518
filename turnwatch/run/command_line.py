"""What a command line says of the program that it starts."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?")
_STARTS_OTHERS = re.compile(
    r"(?:ba|da|z|k|fi|a)?sh|node(?:js)?|env|nice|nohup|setsid|stdbuf|timeout|time|flock|xargs|make|caffeinate"
    r"|uvx?|pipx|poetry|pdm|hatch|pixi|conda|(?:micro)?mamba|npm|npx|pnpm|yarn|tsx|ts-node|volta|mise|dotenvx?"
    r"|busybox|unshare|strace|tini"
)
_SUBCOMMANDS = ("run", "exec", "start")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh")
_TAKE_A_VALUE = ("-r", "--require", "--import", "--loader", "--env-file", "-W", "-X", "--with")
_INLINE = ("-c", "-e", "-p", "--eval")
_IGNORES_PYTHONPATH = re.compile(r"-[bBdOqsuvP]*[IES][a-zA-Z]*")


def name_for(command: Sequence[str]) -> str:
    """Its script or module; else the program; else, for a line such as `npm start`, the folder."""
    for before, word in zip(["", *command], command, strict=False):
        if before in _INLINE:
            break
        if before not in _TAKE_A_VALUE and (before == "-m" or word.endswith(_SCRIPT_SUFFIXES)):
            return word if before == "-m" else Path(word).stem
    for before, word in zip(["", *command], command, strict=False):
        program = Path(word).name
        if word in _INLINE:
            break
        is_passed = word.startswith("-") or "=" in word or word in _SUBCOMMANDS or before in _TAKE_A_VALUE
        if not (is_passed or word.isdecimal() or _is_runtime(program)):
            return program
    return Path.cwd().name or "agent"


def why_no_tap(command: Sequence[str], executable: str) -> str | None:
    """Why the tap will not enter it, where that can be told beforehand."""
    program = Path(command[0]).name
    if _PYTHON.fullmatch(program):
        options = takewhile(lambda word: word.startswith("-"), command[1:])
        flag = next(filter(_IGNORES_PYTHONPATH.fullmatch, options), None)
        return flag and f"Python with {flag} does not load the tap"
    if _is_runtime(program) or _is_script(executable):
        return None
    return f"{program} is neither Python nor Node, so only the calls of children that are will be seen"


def _is_runtime(program: str) -> bool:
    return bool(_PYTHON.fullmatch(program) or _STARTS_OTHERS.fullmatch(program))


def _is_script(executable: str) -> bool:
    if not os.access(executable, os.R_OK):
        return False
    with Path(executable).open("rb") as file:
        return file.read(2) == b"#!"
