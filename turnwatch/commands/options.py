"""The arguments that several commands share."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

import click

from turnwatch.config.load import load_config
from turnwatch.errors import UserError
from turnwatch.registry import AgentRegistry

paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
agent = click.argument("name", metavar="[AGENT]", required=False)
config = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The config. By default ./turnwatch.toml, then the one in your config folder.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
only_agent = click.option("--agent", "only", metavar="NAME", help="Only this agent.")
read_only = click.option("--read-only", is_flag=True, help="Never reset, alert or change a setting.")


def registry_of(
    named: Sequence[str], config_file: Path | None, *, live: bool = False, or_last_good: bool = False
) -> AgentRegistry:
    """With `live`, a pipe goes on being read in the background."""
    paths = [readable(text, live=live) for text in named]
    if not or_last_good:
        return AgentRegistry(paths, load_config(config_file))
    from turnwatch.config.last_good import load_or_last_good

    return AgentRegistry(paths, load_or_last_good(config_file))


def readable(text: str, *, live: bool) -> Path:
    if text == "-":
        return _spooled(None, live=live)
    path = Path(os.path.abspath(text))  # noqa: PTH100 - resolve() would lose the name of a link
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise UserError(f"Cannot read {text}: {error.strerror}. {_hint(text)}") from None
    if stat.S_ISFIFO(mode) and str(path).startswith(("/dev/", "/proc/")):  # <(journalctl -u agent)
        return _spooled(path, live=live)
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise UserError(f"{text} is not a file or a folder. To read a pipe: cat {text} | turnwatch -")
    if not os.access(path, os.R_OK | (os.X_OK if stat.S_ISDIR(mode) else 0)):
        raise UserError(f"Cannot read {text}: permission denied. Run turnwatch as the agent's user.")
    return path


def _spooled(pipe: Path | None, *, live: bool) -> Path:
    from turnwatch.pipe import spool

    return spool(pipe, live=live)


def _hint(text: str) -> str:
    import difflib

    context = click.get_current_context()
    group = context.find_root().command
    names = group.list_commands(context) if isinstance(group, click.Group) else []
    if context.info_name == "dashboard" and (close := difflib.get_close_matches(text, names, n=1)):
        return f"Did you mean `turnwatch {close[0]}`?"
    return "Check the path. To wait for a file that does not exist yet, name it in the config."
