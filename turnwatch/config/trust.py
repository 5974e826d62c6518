"""A config that was only found may have come with a cloned repository, or from the agent itself.

It acts only once a person has approved that content at that path.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from breaker.alerts.labels import host_of, label
from breaker.files import cause_of, read_regular, replace_private
from breaker.presets.step import describe_preset
from breaker.settings import (
    ArchiveStep,
    HttpStep,
    Mode,
    Pm2Step,
    PresetStep,
    PruneStep,
    RunStep,
    SignalStep,
    Step,
)
from collectors.model.phrases import counted, duration, listed, percent
from collectors.model.text import mask_secrets
from turnwatch.config.document import Document, locate
from turnwatch.config.model import HISTORY_DAYS, AgentConfig, Config, user_config_path
from turnwatch.errors import UserError
from turnwatch.places import state_dir

# The path of a URL, up to anything that a shell would act on.
_URL_PATH = re.compile(r"(https?://[\w.:@\[\]-]+)[/?][\w./%?=+~:-]+")


def is_trusted(document: Document) -> bool:
    if document.path == locate(user_config_path()):
        return True
    try:
        return read_regular(_approval(document.path)) == document.digest.encode()
    except OSError:
        return False


def trust(config: Config) -> None:
    """Approve what was loaded, whatever the file holds by now. It replaces any earlier approval."""
    if config.path is None:
        raise UserError("There is no turnwatch.toml here to trust. Run this in the folder that has it.")
    approval = _approval(config.path)
    try:
        replace_private(approval, config.digest.encode())
    except OSError as error:
        raise UserError(
            f"Cannot record the approval in {approval.parent} ({cause_of(error)}). "
            "Set TURNWATCH_HOME to a folder that you can write to."
        ) from None


def was_ever_trusted(path: Path) -> bool:
    return _approval(locate(path)).is_file()


def _approval(path: Path) -> Path:
    return state_dir() / "trusted" / hashlib.sha256(os.fsencode(path)).hexdigest()


def describe(config: Config) -> list[str]:
    """All that approving it allows. Nothing is shortened, since the end of a command could be the harm."""
    lines = [f"{agent.spec.name}: {line}" for agent in config.agents for line in _powers(agent)]
    for target in config.alerts:
        if target.argv:
            lines.append(f"For each alert, run {_command(target.argv)}")
        else:
            lines.append(f"Send alerts to {label(target)}")
    if config.heartbeat:
        lines.append(f"Send a heartbeat to {host_of(config.heartbeat)}")
    lines += [f"Read a URL from {path}" for path in config.secret_files]
    if config.variables:
        lines.append(f"Use in its requests the value of {listed(config.variables)} from the environment")
    if config.history_days < HISTORY_DAYS:
        lines.append(f"Delete turnwatch's history after {duration(config.history_days * 86400)}")
    lines += [f"Note: {warning.removeprefix(f'{config.path}: ')}" for warning in config.warnings]
    return [_visible(line) for line in lines] or ["It runs nothing, writes nothing and sends no alerts."]


def _powers(agent: AgentConfig) -> Iterator[str]:
    breaker = agent.breaker
    if breaker.mode is Mode.ARMED:
        yield f"armed: up to {counted(breaker.max_resets_per_hour, 'reset')} an hour without asking"
    if breaker.reset_at:
        yield f"plan a reset when the context is {percent(breaker.reset_at)} full"
    if breaker.note:
        yield f"on a reset, append a note to {breaker.note}"
    for step in breaker.reset:
        yield f"on a reset, {_step(step)}"
    if breaker.reset and agent.spec.pm2_home:
        yield f"use the PM2 in {agent.spec.pm2_home}"
    if any(isinstance(step, PresetStep) for step in breaker.reset):
        home, project = agent.spec.harness_home or "its usual folder", agent.spec.project or "any project"
        yield f"the preset acts on the harness in {home}, for {project}"
    if breaker.auto_prune:
        yield f"prune {listed([str(path) for path in agent.spec.notes])} when over budget, without asking"


def _step(step: Step) -> str:
    match step:
        case ArchiveStep():
            return f"move {step.path} to the archive"
        case Pm2Step():
            return f"{step.action} {step.name} under PM2"
        case RunStep():
            return f"run {_command(step.argv)} in {step.cwd}"
        case HttpStep():
            host = host_of(step.url) if step.url.reveal() else "an address that is noted below"
            return f"send an HTTP {step.method} to {host}"
        case SignalStep():
            return f"send {step.signal} to the process named by {step.pid_file or 'PM2'}"
        case PruneStep():
            return f"prune {step.path} to {step.keep_tokens:,} tokens"
        case PresetStep():
            text = describe_preset(step)
            return text[0].lower() + text[1:]


def _command(argv: Sequence[str]) -> str:
    # Masking only plain words keeps "token=$(…)" from hiding a command.
    words = (_URL_PATH.sub(r"\1/[hidden]", word) for word in argv)
    return shlex.join(
        re.sub(r"[^$`;|&<>()\n]+", lambda plain: mask_secrets(plain[0]), word) for word in words
    )


def _visible(text: str) -> str:
    """Control characters are spelled out: dropping them could make a command look harmless."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
