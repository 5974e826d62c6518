"""Add reset steps to the config, and leave the rest of the user's file as it is."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from breaker.files import cause_of, write_synced
from breaker.settings import ArchiveStep, HttpStep, Pm2Step, PresetStep, PruneStep, RunStep, SignalStep, Step
from breaker.views import Refusal
from collectors.model.spec import AgentSpec
from turnwatch.config.agents import AGENT_KEYS
from turnwatch.config.document import Document, locate, read_document
from turnwatch.config.model import Config, user_config_path
from turnwatch.config.schema import read_config
from turnwatch.config.trust import is_trusted, trust
from turnwatch.errors import UserError


def save_steps(config: Config, spec: AgentSpec, steps: Sequence[Step]) -> Path:
    """Return the file that was written. Raises `Refusal`, and then the file is as it was."""
    if not steps:
        raise Refusal("No steps were chosen. Choose at least one.")
    return save_edit(config, lambda document: with_steps(document, spec, steps))


def save_edit(config: Config, edit: Callable[[Document], Document], *, approve: bool = True) -> Path:
    try:
        edited = edit(editable(config))
        saved = read_config(edited, trusted=True)
        _write(edited)
    except UserError as error:
        raise Refusal(f"Nothing was saved. {error.message}") from None
    if approve and not is_trusted(edited):
        try:
            trust(saved)
        except UserError as error:
            raise Refusal(f"It was saved, but is not approved. {error.message}") from None
    return edited.path


def editable(config: Config) -> Document:
    path = config.path or locate(user_config_path())
    if config.path is None and not os.path.lexists(path):
        return Document(path)
    document = read_document(path)
    # Saving approves the whole file, so all that is in it must be approved already.
    if is_trusted(document) or (config.trusted and document.digest == config.digest):
        return document
    if config.trusted:
        raise UserError(f"{path} has changed since it was loaded. Check it, and start turnwatch again.")
    raise UserError(f"{path} is not trusted yet. Read it, run `turnwatch trust`, and save again.")


def with_agent(document: Document, spec: AgentSpec) -> str:
    """The text, with a table for this agent if it has none."""
    from turnwatch.config import editing  # tomlkit is slow to import

    agents = read_config(document, trusted=True).agents
    if any(agent.spec.name == spec.name for agent in agents):
        return document.text
    # Naming a first agent would otherwise hide the others that are found.
    text = document.text if agents else editing.keep_discovering(document.text)
    return editing.add_agent(text, spec.name, _agent_table(spec, document.path.parent))


def with_steps(document: Document, spec: AgentSpec, steps: Sequence[Step]) -> Document:
    from turnwatch.config import editing  # tomlkit is slow to import

    before = read_config(document, trusted=True)
    folder = document.path.parent
    known = next((agent.spec for agent in before.agents if agent.spec.name == spec.name), None)
    if steps == next((agent.breaker.reset for agent in before.agents if agent.spec is known), None):
        return document
    tables = [_step_table(step, known or spec, folder) for step in steps]
    return document.with_text(editing.set_steps(with_agent(document, spec), spec.name, tables))


def _agent_table(spec: AgentSpec, folder: Path) -> dict[str, Any]:
    # PM2 knows where its logs are, also after they move.
    keys = [key for key in AGENT_KEYS if getattr(spec, key) and not (key == "logs" and spec.pm2)]
    keys = [key for key in keys if key not in ("profile", "journal_columns")]
    if spec.project and spec.workspace == spec.project:
        keys.remove("workspace")
    return {key: plain(getattr(spec, key), folder) for key in keys}


def _step_table(step: Step, spec: AgentSpec, folder: Path) -> dict[str, Any]:
    table: dict[str, Any]
    match step:
        case ArchiveStep():
            table = {"archive": step.path}
        case Pm2Step():
            table = {"pm2": step.action, "name": None if step.name == (spec.pm2 or spec.name) else step.name}
        case RunStep():
            table = {
                "run": step.argv,
                "timeout": step.timeout_s,
                "cwd": None if step.cwd == folder else step.cwd,
            }
        case SignalStep():
            table = {"signal": step.signal, "pid_file": step.pid_file}
        case PruneStep():
            table = {"prune": step.path, "keep": step.keep_tokens}
        case PresetStep(server=None):
            is_usual = step == PresetStep(step.harness)
            table = {"preset": step.harness, "timeout": None if is_usual else step.timeout_s}
        case HttpStep() | PresetStep():
            raise UserError('A URL may be a secret, so add { http = "env:NAME" } to the config yourself.')
    return {key: plain(value, folder) for key, value in table.items() if value is not None}


def plain(value: object, folder: Path) -> object:
    if isinstance(value, tuple):
        return [plain(item, folder) for item in value]
    if not isinstance(value, Path):
        return value
    if value.is_relative_to(folder):
        relative = str(value.relative_to(folder))
        return f"./{relative}" if relative.startswith(("~", "$", "env:", " ")) else relative
    return f"~/{value.relative_to(Path.home())}" if value.is_relative_to(Path.home()) else str(value)


def _write(document: Document) -> None:
    target = Path(os.path.realpath(document.path))
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
        if not mode & stat.S_IWUSR:
            raise UserError(f"{document.path} is read-only. Make it writable, or add the steps yourself.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_synced(draft, document.data)
        draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise UserError(
            f"Cannot write {target} ({cause_of(error)}). Check the folder and the disk."
        ) from None
