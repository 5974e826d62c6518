"""What each step is called, what it does to the agent's process, and how it is carried out."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from breaker.alerts.labels import host_of
from breaker.files import cause_of, shown
from breaker.presets.step import clear_session, describe_preset, reverse_change
from breaker.reset import pm2
from breaker.reset.archive import Archive
from breaker.reset.commands import inherited_environment, run_command
from breaker.reset.failures import NotTried, StepFailed
from breaker.reset.hooks import call_hook
from breaker.reset.matching import matches
from breaker.reset.prune import prune_file
from breaker.reset.signals import send_signal
from breaker.settings import ArchiveStep, HttpStep, Pm2Step, PresetStep, PruneStep, RunStep, SignalStep, Step
from collectors.model.phrases import counted
from collectors.model.spec import AgentSpec
from collectors.model.text import mask_secrets, one_line

_STOP_WORDS = frozenset({"stop", "kill", "pkill", "down", "unload", "bootout", "pause"})
_START_WORDS = frozenset({"start", "restart", "up", "load", "bootstrap", "kickstart", "unpause", "resume"})


class RestoreStep(Struct, frozen=True):
    """The middle of an undo."""

    folder: Path


AnyStep = Step | RestoreStep


def describe(step: AnyStep) -> str:
    match step:
        case ArchiveStep(path):
            text = f"Archive {path}"
        case Pm2Step(action, name):
            text = f"pm2 {action} {name}"
        case RunStep(argv, cwd, timeout_s):
            text = mask_secrets(f"Run {shlex.join(argv)} (in {cwd}, {timeout_s:g} s at most)")
        case HttpStep(url, method):
            text = f"HTTP {method} to {host_of(url)}"
        case SignalStep(signal, pid_file):
            text = f"Send {signal} to " + (f"the process in {pid_file}" if pid_file else "its PM2 process")
        case PruneStep(path, keep_tokens):
            text = f"Prune {path} to about {keep_tokens:,} tokens"
        case PresetStep():
            text = describe_preset(step)
        case RestoreStep(folder):
            text = f"Restore what is kept in {folder}"
    # Never shortened: a person agrees to exactly this.
    return one_line(text, len(text) * 4)


def stops(step: AnyStep) -> bool:
    """A command is known by its words, as in `systemctl stop sol` or `./stop-agent.sh`."""
    if isinstance(step, Pm2Step):
        return step.action == "stop"
    return bool(_words(step) & _STOP_WORDS) and not starts(step)


def starts(step: AnyStep) -> bool:
    if isinstance(step, Pm2Step):
        return step.action != "stop"
    return bool(_words(step) & _START_WORDS)


def _words(step: AnyStep) -> set[str]:
    """Folders' names say nothing about what a command does."""
    tokens = " ".join(step.argv).lower().split() if isinstance(step, RunStep) else []
    return {word for token in tokens for word in re.findall("[a-z]+", token.rpartition("/")[2])}


def carry_out(
    step: AnyStep,
    spec: AgentSpec,
    archive: Archive,
    state_dir: Path,
    session: str | None,
    unwatched: Collection[str],
) -> str:
    """Return what happened, or raise `StepFailed`.

    `session` is the one that a reset is for, and `unwatched` names the PM2 apps whose `watch` it turned off.
    """
    try:
        match step:
            case ArchiveStep(pattern):
                return _archive(matches(pattern, state_dir), archive)
            case Pm2Step():
                return pm2.control(step, pm2.home_of(spec), watch_again=step.name in unwatched)
            case RunStep(argv, cwd, timeout_s):
                return run_command(argv, cwd, timeout_s, inherited_environment())
            case HttpStep():
                return call_hook(step)
            case SignalStep():
                return send_signal(step, spec)
            case PruneStep():
                return prune_file(step, archive)
            case PresetStep():
                return clear_session(step, spec, session, archive)
            case RestoreStep(folder):
                return _restore(folder, archive)
    except OSError as error:
        culprit = f"{one_line(str(error.filename), 1000)}: " if error.filename else ""
        raise StepFailed(culprit + cause_of(error)) from None


def _archive(paths: list[Path], archive: Archive) -> str:
    archive.take(paths)
    if not archive.held():
        return "nothing was there"
    return f"moved to {shown(archive.folder)}" if paths else "nothing more was there"


def _restore(folder: Path, displaced: Archive) -> str:
    archive = Archive.load(folder)
    if archive is None:
        raise NotTried(f"{shown(folder)} is gone")
    said = archive.reverse_changes(lambda change: reverse_change(change, displaced))
    if archive.held() or not said:
        said.append(f"{counted(archive.restore(displaced), 'item')} restored")
    if displaced.held():
        said.append(f"what was in the way is in {shown(displaced.folder)}")
    return "; ".join(dict.fromkeys(said))
