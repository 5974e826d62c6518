"""`turnwatch init`."""

import os
from pathlib import Path

import click

from collectors.model.phrases import counted
from turnwatch.batch import worth_showing
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say
from turnwatch.config.load import load_config
from turnwatch.config.model import FILE_NAME, Config
from turnwatch.config.trust import trust
from turnwatch.doctor.template import config_text
from turnwatch.errors import UserError
from turnwatch.registry import AgentRegistry


@click.command()
@options.paths
@click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    default=FILE_NAME,
    metavar="FILE",
    help="Where to write it. By default ./turnwatch.toml.",
)
def init(paths: tuple[str, ...], config_file: Path) -> None:
    """Write a commented config for the agents that are found."""
    target = config_file.absolute()
    if os.path.lexists(target):
        raise UserError(
            f"{target} exists already, and was left as it is. Edit it, or name another with --config."
        )
    registry = AgentRegistry([options.readable(text, live=False) for text in paths], Config())
    with batch_reader(registry) as reader:
        results = [reader.read(agent, afresh=True) for agent in reader.agents(also_gone=False)]
    # An agent that has only just started has no calls to show yet.
    agents = worth_showing(results, registry) or results
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(config_text(agents, target.parent))
    except OSError as error:
        raise UserError(
            f"Cannot write {target}: {error.strerror}. Name another place with --config."
        ) from None
    trust(load_config(target))
    say(f"Wrote {target} with {counted(len(agents), 'agent')}. It resets nothing until you give it steps.")
