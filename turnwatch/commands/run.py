"""`turnwatch run`."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import click

from breaker.files import cause_of
from collectors.model.run_advice import OTHER_WAYS, under_pm2
from collectors.model.text import one_line
from turnwatch.errors import UserError
from turnwatch.places import state_dir
from turnwatch.run import launch
from turnwatch.run.command_line import name_for, why_no_tap


class _CannotRun(UserError):
    exit_code = 126  # as in a shell


class _NotFound(UserError):
    exit_code = 127


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", metavar="NAME", help="The agent's name; by default PM2's, or else the script's.")
@click.option("--node-args", is_flag=True, help="Only print the `node_args` for PM2's cluster mode.")
@click.argument("command", nargs=-1, metavar="-- COMMAND...")
def run(name: str | None, node_args: bool, command: tuple[str, ...]) -> None:
    """Become COMMAND, and record its model calls.

    It needs no change to an agent in Python or Node, and stores no prompt or reply.
    """
    if node_args and not command:
        try:
            click.echo(launch.node_option(launch.installed_node_tap(state_dir())))
        except OSError as error:
            raise UserError(f"Cannot write to {state_dir()}: {cause_of(error)}.") from None
        return
    if not command or node_args:
        raise UserError(
            "Give the agent's command, as in `turnwatch run -- node agent.js`, or --node-args alone."
        )
    if name is not None and not one_line(name):
        raise UserError("--name is empty. Give a name, or leave it out.")
    if any(Path(word).name in ("pm2", "pm2-runtime") for word in command[:2]):
        raise UserError(f"That would tap PM2 itself. Put it the other way round: {under_pm2()}")
    environment = _as_given()
    if (executable := shutil.which(command[0])) is not None:
        environment = _tapped(environment, command, executable, name)
    # Python ignores these two, and the agent would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        refusal = _NotFound if isinstance(error, FileNotFoundError) else _CannotRun
        raise refusal(f"Cannot run {one_line(command[0])}: {cause_of(error)}. Check its path.") from None


def _tapped(
    environment: dict[str, str], command: tuple[str, ...], executable: str, name: str | None
) -> dict[str, str]:
    """Whatever goes wrong here, the agent is started."""
    state, chosen = state_dir(), name or launch.pm2_settings().get("name")
    try:
        program = Path(command[0]).name
        address = launch.start_recorder(
            state, one_line(chosen or name_for(command), 80), program, os.getpid(), is_chosen=bool(chosen)
        )
    except (OSError, ValueError) as error:
        cause = cause_of(error) if isinstance(error, OSError) else "a path is not valid text"
        _say(f"its calls will not be recorded: {cause}. Check {state} and TMPDIR")
        return environment
    if why := why_no_tap(command, executable):
        _say(f"{why}. {OTHER_WAYS}")
    try:
        return launch.tapped_environment(environment, address, launch.installed_node_tap(state))
    except OSError as error:
        _say(f"calls made in Node will not be recorded: {cause_of(error)}. Check {state}")
        return launch.tapped_environment(environment, address, None)


def _say(text: str) -> None:
    with suppress(OSError):
        click.echo(f"turnwatch run: {one_line(text, 500)}.", err=True)


def _as_given() -> dict[str, str]:
    """Where no locale is set, Python has added one. Only Linux still shows what was there."""
    environment = dict(os.environ)
    with suppress(OSError):
        given = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
        locale = {key.decode(): os.fsdecode(value) for key, _, value in given if key == b"LC_CTYPE"}
        environment.pop("LC_CTYPE", None)
        environment |= locale
    return environment
