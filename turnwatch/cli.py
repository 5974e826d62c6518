"""The entry point. A command's module is imported only when it is run."""

import io
import os
import sys
from importlib import import_module

import click

from collectors.model.text import printable
from turnwatch.errors import UserError
from turnwatch.memory import keep_freed_blocks, loading

_COMMANDS = {
    "dashboard": "dashboard",
    "demo": "dashboard",
    "run": "run",
    "protect": "protect",
    "status": "status",
    "brief": "brief",
    "replay": "replay",
    "report": "report",
    "events": "report",
    "turn": "turn",
    "check": "check",
    "doctor": "doctor",
    "init": "init",
    "explain": "explain",
    "watch": "watch",
    "reset": "act",
    "undo": "act",
    "prune": "act",
    "breaker": "control",
    "trust": "control",
    "alert": "control",
    "guard": "guard",
}
_NEED_NO_OUTPUT = frozenset({"guard", "run"})
_INTERRUPTED = 130
_CHECK_UNKNOWN = 3


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with loading():
            module = import_module(f"turnwatch.commands.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*_COMMANDS, "-h", "--help", "--version"):
            args = ["dashboard", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_Commands,
    subcommand_metavar="[PATH]... | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="turnwatch", prog_name="turnwatch", message="%(prog)s %(version)s")
def cli() -> None:
    """Watch the health of long-running LLM agents.

    With no command, it opens the dashboard. A PATH is a log, a journal or a folder, or - for a pipe. With
    none, it shows the agents in the config, or else those that it finds.
    """


def main() -> None:
    has_output = sys.stdout is not None
    # Python leaves a closed stream as None, and the next file that is opened would take its descriptor.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # an ASCII terminal gets question marks, not a traceback
            stream.reconfigure(errors="replace")
    keep_freed_blocks()
    sys.exit(_run(sys.argv[1:], has_output=has_output))


def _run(arguments: list[str], *, has_output: bool) -> int:
    try:
        if not has_output and _NEED_NO_OUTPUT.isdisjoint(arguments[:1]):
            raise UserError("Standard output is closed. To discard it, use `> /dev/null` instead.")
        code = cli.main(arguments, prog_name="turnwatch", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        click.echo(printable(shown.getvalue()), err=True, nl=False)
        return _CHECK_UNKNOWN if arguments[:1] == ["check"] else error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code if isinstance(code, int) else 0
