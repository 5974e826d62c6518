"""Work out how to reset an agent and where to leave it a note, and say why."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from breaker.files import shown
from breaker.presets.step import checked_target, preset_named
from breaker.reset.failures import NotTried
from breaker.reset.matching import real
from breaker.reset.readiness import missed_id_file
from breaker.reset.session_files import Candidate, Likelihood, is_named_like_a_journal, session_files
from breaker.settings import ArchiveStep, Pm2Step, PresetStep, Step
from breaker.views import Refusal, Wishes
from collectors.harnesses.transcripts.records import bytes_of
from collectors.model.phrases import listed
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.model.views import AgentView
from collectors.sources.paths import expand
from collectors.sources.walk import source_files
from turnwatch.config.model import AgentConfig

_NOTES = re.compile(
    r"(?i)(?:state|notes?|memory|memories|scratch(?:pad)?|handover|handoff|progress)\.(?:md|txt)"
)
_GOES_ON = re.compile(rb"--continue|--resume|continue_conversation|continue: ?true|resume --last")
_SOURCE_BYTES = 256 << 10
_SOURCE_FILES = 200


class Undecided(Refusal):
    def __init__(self, what: Literal["session", "notes"], choices: Sequence[tuple[Path, str]]) -> None:
        self.what, self.choices = what, tuple((str(path), why) for path, why in choices)
        names = listed([shown(path) for path, _ in choices])
        doubt = (
            f"{names} are equally likely to be" if len(choices) > 1 else f"It is not certain that {names} is"
        )
        super().__init__(
            f"{doubt} its {what}. Nothing was changed. Say which file it is, with --{what} FILE."
        )


class NoSession(Refusal):
    """It may only be too young to have written one."""


class Proposal(Struct, frozen=True):
    steps: tuple[Step, ...]
    notes: Path | None
    reasons: tuple[str, ...]


def propose(
    agent: AgentConfig,
    view: AgentView,
    wishes: Wishes,
    now: float,
    *,
    shares_folder: bool,
    script: Path | None = None,
) -> Proposal:
    spec, steps = agent.spec, agent.breaker.reset
    if (beside := _beside_its_script(spec, script)) is not None:
        if not session_files(spec, view, now):
            spec, shares_folder = beside, False
        if not wishes.notes and _notes(AgentConfig(beside, agent.breaker), wishes)[0]:
            agent = AgentConfig(beside, agent.breaker)
    reason = "The steps are those in the config."
    if wishes.session or not steps or missed_id_file(spec, steps):
        found = _named(spec, wishes.session) if wishes.session else session_files(spec, view, now)
        steps, reason = _archiving(spec, found, shares_folder) if found else _without_a_file(spec, view)
    notes, why = _notes(agent, wishes)
    return Proposal(steps, notes, (reason, why))


def _beside_its_script(spec: AgentSpec, script: Path | None) -> AgentSpec | None:
    """An app that was started from the home folder has no folder of its own but its script's."""
    folder = spec.workspace
    is_home = folder is not None and Path.home().is_relative_to(folder)
    is_below = script is not None and Path.home() in script.parent.parents
    return structs.replace(spec, workspace=script.parent) if script and is_home and is_below else None


def with_named_session(agent: AgentConfig, wishes: Wishes) -> AgentConfig:
    """For an agent whose journal was only found: a file of messages may be either, and the user knows which."""
    spec = agent.spec
    path = _existing(spec, wishes.session, "--session") if wishes.session else None
    if path is None or not _may_be_the_session(spec.journal) or real(path) != real(spec.journal or path):
        return agent
    return AgentConfig(structs.replace(spec, journal=None, session=path), agent.breaker)


def _may_be_the_session(journal: Path | None) -> bool:
    return journal is not None and not any(map(is_named_like_a_journal, journal.parts[-2:]))


def _existing(spec: AgentSpec, text: str, option: str) -> Path:
    for folder in filter(None, (Path.cwd(), spec.workspace)):
        if (path := folder / Path(text).expanduser()).exists():
            return path
    raise Refusal(f"There is no file {one_line(text)}. Check the path after {option}.")


def _named(spec: AgentSpec, text: str) -> list[Candidate]:
    path = _existing(spec, text, "--session")
    if spec.journal is not None and real(spec.journal).is_relative_to(real(path)):
        raise Refusal(
            f"{shown(path)} holds its journal, which a reset must keep. Name the session's own file."
        )
    return [Candidate(path, Likelihood.CONFIGURED)]


def _archiving(
    spec: AgentSpec, found: Sequence[Candidate], shares_folder: bool
) -> tuple[tuple[Step, ...], str]:
    best = found[0]
    rivals = [one for one in found if one.likelihood is best.likelihood]
    may_be_anothers = (
        shares_folder and best.likelihood < Likelihood.HOLDS_ID and not _is_in_source(spec, best.path)
    )
    if len(rivals) > 1 or best.likelihood is Likelihood.STALE or may_be_anothers:
        raise Undecided("session", [(one.path, one.why) for one in rivals])
    reason = f"Its session is {shown(best.path)}: {best.why}."
    if spec.pm2 is None:
        reason += (
            " It is not under PM2, so it is not stopped for a reset, and must read that file at each wake."
        )
    return _while_stopped(spec, ArchiveStep(best.path)), reason


def _without_a_file(spec: AgentSpec, view: AgentView) -> tuple[tuple[Step, ...], str]:
    advice = "Name its file with --session FILE, or write the steps into the config."
    if spec.harness:
        step, reason = (
            PresetStep(spec.harness),
            f"No file of its own holds its session's id, so {view.harness} keeps it.",
        )
        try:
            checked_target(step, spec, None)
        except NotTried as problem:
            if not spec.is_host or spec.pm2 is None or _GOES_ON.search(_source_of(spec)):
                raise Refusal(f"{reason} But {problem}. {advice}") from None
        else:
            return (step,) if preset_named(spec.harness).needs_running else _while_stopped(spec, step), reason
    if spec.journal is not None and _may_be_the_session(spec.journal):
        advice = f"{shown(spec.journal)} was taken for its journal, which a reset keeps. {advice}"
    if spec.pm2 is None or spec.journal is not None or view.last_ok is None:
        where = f" in {shown(spec.workspace)}" if spec.workspace else ""
        wait = "" if view.last_ok else "Let it make a call first. "
        raise NoSession(f"No file{where} was found to hold its session. {wait}{advice}")
    reason = (
        "No file holds its session, so that is taken to be in its memory. If a restart does not help, "
        "an alert will say so; then run this again with --session FILE."
    )
    return (Pm2Step("restart", spec.pm2),), reason


def _while_stopped(spec: AgentSpec, step: Step) -> tuple[Step, ...]:
    return (Pm2Step("stop", spec.pm2), step, Pm2Step("start", spec.pm2)) if spec.pm2 else (step,)


def _notes(agent: AgentConfig, wishes: Wishes) -> tuple[Path | None, str]:
    spec = agent.spec
    if named := _existing(spec, wishes.notes, "--notes") if wishes.notes else agent.breaker.note:
        return named, f"Its note goes to {shown(named)}, as asked."
    files = [path for pattern in spec.notes for path in expand(pattern) if not path.is_dir()]
    why = "the config names it"
    if not files and spec.workspace is not None:
        files = sorted(
            path for path in spec.workspace.glob("*") if _NOTES.fullmatch(path.name) and path.is_file()
        )
        used = [path for path in files if _is_in_source(spec, path)]
        files, why = (used, "its source names that file") if used else (files, "its name suggests it")
    if len(files) > 1:
        raise Undecided("notes", [(path, why) for path in files])
    if not files:
        return None, "No notes were found, so a reset leaves it no note. --notes FILE names them."
    return files[0], f"Its notes are {shown(files[0])}: {why}."


def _is_in_source(spec: AgentSpec, path: Path) -> bool:
    return bytes(Path(path.name)) in _source_of(spec)


def _source_of(spec: AgentSpec) -> bytes:
    folder = spec.workspace
    files = source_files(folder) if folder and not Path.home().is_relative_to(folder) else ()
    return b"\n".join(bytes_of(path, _SOURCE_BYTES) for path in islice(files, _SOURCE_FILES))
