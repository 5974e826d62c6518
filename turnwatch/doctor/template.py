"""A commented config for the agents that were found. Whatever would act is left commented out."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from breaker.reset.suggest import suggest_steps
from breaker.settings import ArchiveStep
from collectors.model.profile import Role
from collectors.model.spec import AgentSpec
from collectors.model.text import mask_secrets, one_line
from collectors.model.views import AgentView
from collectors.profiles.infer import Basis
from turnwatch.batch import BatchResult
from turnwatch.doctor.profile import profile_of

_HEAD = """\
# turnwatch's config; docs/config.md has every key. Paths are relative to this file.
# After an edit, `turnwatch doctor` checks it and `turnwatch trust` lets it act.

# Also show the agents that are found and not listed here.
discover = true
"""
_EXAMPLE = """
# No agent was found. Describe yours:
# [agents.sol]
# logs = ["logs/sol-out.log", "logs/sol-error.log"]   # or: pm2 = "sol"
# journal = "journal.db"
"""
_TAIL = """
# [[alerts]]
# discord = "env:DISCORD_WEBHOOK"   # or slack, ntfy, webhook, run

# A wording that turnwatch does not know:
# [[rules]]
# emits = "context_overflow"
# pattern = 'my brain is full'
"""
_SETTLED_BY_ENTRY = (Role.CALL, Role.REPLY, Role.ERROR, Role.RESET, Role.COMPACTION, Role.SIZE, Role.TOTAL)
_NOTES = ("STATE.md", "NOTES.md", "MEMORY.md", "notes.md", "memory.md")


def config_text(agents: Sequence[BatchResult], folder: Path) -> str:
    tables = [
        "\n".join(["", *_agent_lines(one.agent.spec, one.view, folder), *_profile_lines(one), ""])
        for one in agents
    ]
    return _HEAD + ("".join(tables) or _EXAMPLE) + _TAIL


def _agent_lines(spec: AgentSpec, view: AgentView, folder: Path) -> Iterator[str]:
    def path(value: Path) -> str:
        return _string(
            f"./{value.relative_to(folder)}".removesuffix("/.")
            if value.is_relative_to(folder)
            else str(value)
        )

    key = _key(spec.name)
    yield f"[agents.{key}]"
    if spec.harness:
        yield f"harness = {_string(spec.harness)}"
    if spec.pm2:
        yield f"pm2 = {_string(spec.pm2)}"
    if spec.logs:
        yield f"logs = [{', '.join(map(path, spec.logs))}]"
    if spec.histories:
        yield f"histories = [{', '.join(map(path, spec.histories))}]"
    home = spec.pm2_home if spec.pm2 and spec.logs else None
    for name, value in (
        ("pm2_home", home),
        ("harness_home", spec.harness_home),
        ("project", spec.project),
        ("journal", spec.journal),
        ("workspace", spec.workspace),
    ):
        if value is not None:
            yield f"{name} = {path(value)}"
    window = view.context.window
    source = (
        f"now taken from the {view.context.window_source}"
        if window
        else "unknown: set it to get a percentage"
    )
    yield f"# context_window = {window or 200_000:_}   # {source}"
    base = spec.workspace or folder
    notes = next((base / name for name in _NOTES if (base / name).is_file()), None)
    yield f"{'' if notes else '# '}notes = [{path(notes or base / _NOTES[0])}]   # what it reads again after a reset"
    yield "# notes_budget = 20_000"
    yield ""
    yield f"[agents.{key}.breaker]"
    yield 'mode = "observe"   # "armed" lets it reset the agent by itself'
    yield f"# note = {path(notes or base / _NOTES[0])}   # where to leave a note for the agent that wakes"
    yield f"# reset = [{', '.join(_steps(spec, path))}]"


def _profile_lines(result: BatchResult) -> Iterator[str]:
    """An entry decides for all of a template's records, so one whose records differ is left commented out."""
    heading, monitor = f"[[agents.{_key(result.agent.spec.name)}.profile]]", result.monitor
    profiles = [profile_of(source, monitor.voter) for source in monitor.sources.values()]
    mixed = {template for profile in profiles for template in profile.mixed}
    placed = {one.template: one for profile in profiles for one in profile.placed}
    if shipped := sorted({one.entry.id.partition(".")[0] for one in placed.values() if one.entry}):
        yield from ("", f"# These shipped profiles read some of its records: {', '.join(shipped)}.")
    inferred = [one for one in placed.values() if one.entry is None and _can_be_written(one.template)]
    left = {one.template: one for profile in profiles for one in profile.unplaced}
    if inferred or left:
        yield from ("", f"# What its records mean. The roles: {', '.join(Role)}.")
    for one in inferred:
        lines = [heading, f"template = {_string(one.template)}", f'role = "{one.mapping.role}"']
        is_plain = one.template not in mixed and set(one.stats.votes) == {one.mapping.role}
        is_settled = is_plain and one.mapping.basis is Basis.NAMES and one.mapping.role in _SETTLED_BY_ENTRY
        yield from ("", f"# {one.count:,}×  {one_line(one.example, 140)}")
        yield from lines if is_settled else (f"# {line}" for line in lines)
    for other in left.values():
        if _can_be_written(other.template):
            yield from ("", f"# {other.count:,}×, not placed  {one_line(other.example, 140)}", f"# {heading}")
            yield from (f"# template = {_string(other.template)}", '# role = "noise"')


def _can_be_written(template: str) -> bool:
    return template.isprintable() and mask_secrets(template) == template


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)


def _steps(spec: AgentSpec, path: Callable[[Path], str]) -> list[str]:
    if spec.harness:
        return ["{ preset = true }"]
    offered = [one.step for one in suggest_steps(spec) if one.recommended]
    sessions = [path(step.path) for step in offered if isinstance(step, ArchiveStep)] or ['"session.json"']
    archives = [f"{{ archive = {session} }}" for session in sessions]
    return ['{ pm2 = "stop" }', *archives, '{ pm2 = "start" }'] if spec.pm2 else archives


def _string(text: str) -> str:
    """JSON's strings are TOML's too, but for DEL and for halves of surrogate pairs."""
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
