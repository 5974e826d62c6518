"""A commented config for the agents that were found. Whatever would act is left commented out."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from breaker.reset.suggest import suggest_steps
from breaker.settings import ArchiveStep, Pm2Step
from collectors.model.profile import Role
from collectors.model.spec import AgentSpec
from collectors.model.text import mask_secrets, one_line
from collectors.model.views import AgentView
from turnwatch.batch import BatchResult
from turnwatch.doctor.profile import is_guessed, profile_of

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
    if spec.started_by:
        yield f"started_by = {_string(spec.started_by)}"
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
    yield f"# reset = [{', '.join(_steps(spec, view, path))}]"


def _profile_lines(result: BatchResult) -> Iterator[str]:
    heading, monitor = f"[[agents.{_key(result.agent.spec.name)}.profile]]", result.monitor
    profiles = [profile_of(source, monitor.voter) for source in monitor.sources.values()]
    placed = [one for profile in profiles for one in profile.placed]
    used = (one.entry for one in placed if one.entry and one.entry.role is not Role.QUOTATION)
    if shipped := sorted({entry.id.partition(".")[0] for entry in used}):
        yield from ("", f"# These shipped profiles read some of its records: {', '.join(shipped)}.")
    rows = {
        one.template: (Role.NOISE, one.count, one.example) for profile in profiles for one in profile.unplaced
    }
    rows |= {
        one.template: (Role.NOISE if is_guessed(one) else one.mapping.role, one.count, one.example)
        for one in placed
        if one.entry is None
    }
    if rows:
        yield from ("", "# What each kind of record was found to be. Change its `role` to correct that.")
        yield f"# The roles: {', '.join(Role)}."
    for template, (role, count, example) in sorted(rows.items(), key=lambda row: row[1][0] is Role.NOISE):
        if template.isprintable() and mask_secrets(template) == template:
            yield from ("", f"# {count:,}×  {one_line(example, 140)}".rstrip(), heading)
            yield from (f"template = {_string(template)}", f'role = "{role}"', f'found = "{role}"')


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)


def _steps(spec: AgentSpec, view: AgentView, path: Callable[[Path], str]) -> list[str]:
    offered = [one.step for one in suggest_steps(spec, view) if one.recommended]
    clearing = [f"{{ archive = {path(step.path)} }}" for step in offered if isinstance(step, ArchiveStep)]
    clearing = clearing or ["{ preset = true }" if spec.harness else '{ archive = "session.json" }']
    is_stopped = any(isinstance(step, Pm2Step) for step in offered)
    return ['{ pm2 = "stop" }', *clearing, '{ pm2 = "start" }'] if is_stopped else clearing


def _string(text: str) -> str:
    """JSON's strings are TOML's too, but for DEL and for halves of surrogate pairs."""
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
