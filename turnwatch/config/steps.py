"""The steps of a reset, and the ones that are refused."""

import json
import os
import signal
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from breaker.settings import (
    ArchiveStep,
    HttpStep,
    Pm2Step,
    PresetStep,
    PruneStep,
    RunStep,
    Secret,
    SignalStep,
    Step,
)
from collectors.harnesses.registry import NAMES
from collectors.model.spec import AgentSpec
from turnwatch.config.entry import Entry, fold
from turnwatch.config.outside import Request, command, from_env
from turnwatch.places import state_dir

Keys = dict[str, Entry]
_LONGEST_TIMEOUT_S = 3600
_FREEZING_SIGNALS = {"SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU"}


def read_steps(entry: Entry, spec: AgentSpec) -> tuple[Step, ...]:
    steps: list[Step] = []
    for item in entry.items():
        if not isinstance(item.raw, dict):
            item.fail('a step is a table, like { pm2 = "restart" } or { archive = "session.json" }.')
        kind, keys = item.one_of({name: kind.options for name, kind in STEP_KINDS.items()})
        steps += STEP_KINDS[kind].read(keys, spec)
    last_actions = {step.name: step.action for step in steps if isinstance(step, Pm2Step)}
    if "stop" in last_actions.values():
        entry.fail('these steps stop a PM2 process and never start it. End them with { pm2 = "start" }.')
    return tuple(steps)


def _archive(keys: Keys, spec: AgentSpec) -> list[Step]:
    entry = keys["archive"]
    steps: list[Step] = []
    precious = {
        "the home folder": Path.home(),
        "the config": entry.reading.file,
        "the agent's workspace": spec.workspace,
        "turnwatch's own data": state_dir(),
    }
    for path in entry.paths():
        for what, place in precious.items():
            if place and _takes(path, place):
                entry.fail(f"this would move away {what} ({place}). Name only the session's own files.")
        steps.append(ArchiveStep(path))
    return steps


def _takes(pattern: Path, place: Path) -> bool:
    """Whether archiving `pattern` moves `place`, or empties it."""
    wanted = [part for part in Path(os.path.realpath(pattern)).parts if part != "**"]
    # "folder/*" takes as much as "folder" does.
    while not wanted[-1].strip("*?."):
        wanted.pop()
    return any(
        len(wanted) <= len(parts)
        and all(part == want or fnmatchcase(part, want) for part, want in zip(parts, wanted, strict=False))
        for parts in (place.parts, Path(os.path.realpath(place)).parts)
    )


def _pm2(keys: Keys, spec: AgentSpec) -> list[Step]:
    action: Any = keys["pm2"].choice(("stop", "start", "restart"))
    name = keys["name"].text() if "name" in keys else spec.pm2 or spec.name
    if name == "all" or name.startswith("-"):
        keys["pm2"].fail('PM2 would not take this name for one process. Name one with name = "…".')
    return [Pm2Step(action, name)]


def _run(keys: Keys, spec: AgentSpec) -> list[Step]:
    cwd = keys["cwd"].path() if "cwd" in keys else keys["run"].folder
    return [RunStep(command(keys["run"]), cwd, **_timeout(keys))]


def _http(keys: Keys, spec: AgentSpec) -> list[Step]:
    request = Request(keys["http"], keys.get("headers"))
    method = keys["method"].choice(("get", "post", "put", "patch", "delete")) if "method" in keys else "post"
    headers, body = request.headers, None
    if entry := keys.get("body"):
        body = Secret(request.value(entry) if from_env(entry) else _body(entry))
        if not isinstance(entry.raw, str) and all(name.lower() != "content-type" for name, _ in headers):
            headers += (("Content-Type", Secret("application/json")),)
    url = request.url if request.usable(keys["http"], "request") else Secret("")
    return [HttpStep(url, method.upper(), body, headers, **_timeout(keys))]


def _body(entry: Entry) -> str:
    return entry.raw if isinstance(entry.raw, str) else json.dumps(entry.raw, default=str)


def _timeout(keys: Keys) -> dict[str, float]:
    if "timeout" not in keys:
        return {}
    seconds = keys["timeout"].duration()
    if not 0 < seconds <= _LONGEST_TIMEOUT_S:
        keys["timeout"].fail('it must be above zero and an hour at most, like "30s".')
    return {"timeout_s": seconds}


def _signal(keys: Keys, spec: AgentSpec) -> list[Step]:
    entry = keys["signal"]
    name = "SIG" + str(entry.raw).strip().upper().removeprefix("SIG")
    if name not in signal.Signals.__members__:
        entry.fail('expected the name of a signal, like "SIGUSR1", "SIGHUP" or "SIGTERM".')
    if name in _FREEZING_SIGNALS:
        entry.fail("this signal would leave the agent frozen. Send one that it handles, like SIGUSR1.")
    if "pid_file" not in keys and spec.pm2 is None:
        entry.fail('nothing says which process gets it. Add pid_file = "…" here, or pm2 = "…" to the agent.')
    return [SignalStep(name, keys["pid_file"].path() if "pid_file" in keys else None)]


def _prune(keys: Keys, spec: AgentSpec) -> list[Step]:
    entry = keys["prune"]
    paths = spec.notes if entry.raw is True else entry.paths()
    if not paths:
        entry.fail('there are no notes to prune. Name a file here, or add notes = ["STATE.md"] to the agent.')
    if "keep" in keys:
        keep = keys["keep"].count()
        if spec.notes_budget and keep > spec.notes_budget:
            keys["keep"].fail("the notes would still be over notes_budget. Keep less, or raise the budget.")
    elif spec.notes_budget:
        # Half, so that the notes have room to grow before the next pruning.
        keep = max(spec.notes_budget // 2 // len({*paths, *spec.notes}), 1)
    else:
        entry.fail("nothing says how much to keep. Add keep = 10_000 here, or notes_budget to the agent.")
    return [PruneStep(path, keep) for path in paths]


def harness_name(entry: Entry) -> str:
    spellings = {fold(name): name for name in NAMES} | {"claude": "claude-code", "gemini": "gemini-cli"}
    word = fold(entry.raw) if isinstance(entry.raw, str) else ""
    return spellings.get(word) or entry.choice(NAMES)


def _preset(keys: Keys, spec: AgentSpec) -> list[Step]:
    entry = keys["preset"]
    harness = spec.harness if entry.raw is True else harness_name(entry)
    if harness is None:
        entry.fail('the agent has no harness. Add harness = "hermes" or the like to it, or name one here.')
    if spec.harness not in (None, harness):
        entry.fail(f"this agent's harness is {spec.harness}. Write preset = true.")
    for key in ("server", "headers"):
        if key in keys and (harness != "opencode" or "server" not in keys):
            keys[key].fail("only opencode's preset has a server, and headers to send to it. Remove the key.")
    server = None
    if "server" in keys:
        request = Request(keys["server"], keys.get("headers"))
        url = request.url if request.usable(keys["server"], "request") else Secret("")
        server = HttpStep(url, "POST", None, request.headers, **_timeout(keys))
    return [PresetStep(harness, server=server, **_timeout(keys))]


class StepKind(NamedTuple):
    read: Callable[[Keys, AgentSpec], list[Step]]
    options: tuple[str, ...] = ()


STEP_KINDS = {
    "archive": StepKind(_archive),
    "pm2": StepKind(_pm2, ("name",)),
    "run": StepKind(_run, ("timeout", "cwd")),
    "http": StepKind(_http, ("method", "body", "headers", "timeout")),
    "signal": StepKind(_signal, ("pid_file",)),
    "prune": StepKind(_prune, ("keep",)),
    "preset": StepKind(_preset, ("timeout", "server", "headers")),
}
