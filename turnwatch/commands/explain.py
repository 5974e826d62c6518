"""`turnwatch explain`: what turnwatch makes of a line."""

import sys
from pathlib import Path

import click

from collectors.explain import Judgement, judge
from collectors.parse.envelopes import cleaned
from turnwatch.commands import options
from turnwatch.commands.output import say, warn
from turnwatch.config.load import load_config
from turnwatch.report.as_json import dumps


@click.command()
@options.as_json
@options.config
def explain(as_json: bool, config_file: Path | None) -> None:
    """Judge each line of standard input by itself."""
    config = load_config(config_file)
    for warning in config.warnings:
        warn(warning)
    if sys.stdin.isatty():
        warn("Paste log lines; Ctrl-D ends.")
    for raw in sys.stdin.buffer:
        found = judge(cleaned(raw).decode("utf-8-sig", errors="replace").rstrip("\n"), config.rules)
        say(dumps(found._asdict()) if as_json else _in_words(found))
        sys.stdout.flush()


def _in_words(found: Judgement) -> str:
    sizes = ", ".join(
        f"{name} {size:,}" for name, size in (("tokens", found.tokens), ("window", found.window)) if size
    )
    what = f"{found.kind.words}: {found.reason}" if found.kind else "no event"
    return f"{what} ({sizes})" if sizes else what
