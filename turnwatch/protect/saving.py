"""What `protect` writes: the agent's part of a config that every folder sees, and its URLs beside that."""

from contextlib import suppress
from pathlib import Path

from breaker.files import replace_private
from breaker.settings import Secret
from breaker.views import Wishes
from turnwatch.config import editing
from turnwatch.config.document import Document
from turnwatch.config.load import load_config, read_found, shared_config
from turnwatch.config.model import FILE_NAME, AgentConfig, Config, default_link
from turnwatch.config.outside import FROM_FILE
from turnwatch.config.save import plain, with_steps
from turnwatch.config.schema import read_config
from turnwatch.errors import UserError
from turnwatch.places import config_dir
from turnwatch.protect.proposal import Proposal

# Each reset is checked, and three that do not help lock the breaker. So it need not wait long between two.
_COOLDOWN = "10s"


def config_to_edit(named: Path | None) -> Config:
    """The one that every folder sees. If there is none yet, a trusted one in this folder becomes that."""
    if named is not None:
        return load_config(named)
    if shared := shared_config():
        return read_found(shared)
    here = load_config(None)
    return here if here.trusted else Config()


def url_file(kind: str) -> Path:
    return config_dir() / "secrets" / kind


def hidden_by(config: Path) -> Path | None:
    """The config in this folder, if commands here go on reading that instead."""
    here = Path(FILE_NAME).absolute()
    return here if here.exists() and not (config.exists() and here.samefile(config)) else None


def also_holding(config: Path, name: str) -> Config | None:
    """The config in this folder, if it is another, is trusted, and has this agent too."""
    with suppress(UserError):
        here = load_config(None) if hidden_by(config) else Config()
        if here.trusted and any(one.spec.name == name for one in here.agents):
            return here
    return None


def armed(document: Document, agent: AgentConfig, proposal: Proposal, wishes: Wishes) -> Document:
    spec, folder = agent.spec, document.path.parent
    document = with_steps(document, spec, proposal.steps)
    own = next(one for one in read_config(document, trusted=True).agents if one.spec.name == spec.name)
    keys: dict[str, object] = {"notes": (proposal.notes,)} if proposal.notes and not own.spec.notes else {}
    keys |= {"session": spec.session} if not own.spec.session else {}
    if spec.is_host and not own.spec.harness:  # so that it is one agent while PM2 is down, too
        keys |= {
            name: getattr(spec, name) for name in ("pm2", "harness", "harness_home", "project", "started_by")
        }
    breaker: dict[str, object] = {"mode": "armed", "note": proposal.notes}
    breaker |= {} if agent.breaker.reset else {"cooldown": _COOLDOWN}
    text = document.text
    for heading, table in (((), keys), (("breaker",), breaker)):
        values = {key: plain(value, folder) for key, value in table.items() if value is not None}
        text = editing.set_keys(text, ("agents", spec.name, *heading), values)
    if wishes.discord:
        text = editing.set_alert(text, "discord", _reference("discord", folder), is_wanted=True)
    if wishes.heartbeat:
        text = editing.set_keys(text, (), {"heartbeat": _reference("heartbeat", folder)})
    return document.with_text(text)


def disarmed(document: Document, names: list[str], *, is_last: bool) -> Document:
    """The steps stay, so that `reset` and `undo` go on working."""
    text, folder = document.text, document.path.parent
    for name in names:
        text = editing.set_keys(text, ("agents", name, "breaker"), {"mode": "observe"})
    if is_last:
        text = editing.set_alert(text, "discord", _reference("discord", folder), is_wanted=False)
        if document.parse().get("heartbeat") == _reference("heartbeat", folder):
            text = editing.set_keys(text, (), {"heartbeat": None})
    return document.with_text(text)


def kept_url(kind: str) -> Secret | None:
    try:
        return Secret(url_file(kind).read_text().strip())
    except (OSError, ValueError):
        return None


def keep_url(kind: str, url: Secret) -> None:
    replace_private(url_file(kind), f"{url.reveal()}\n".encode())


def share(config: Path) -> None:
    if shared_config() is None:
        default_link().parent.mkdir(parents=True, exist_ok=True)
        default_link().unlink(missing_ok=True)
        default_link().symlink_to(config)


def _reference(kind: str, folder: Path) -> str:
    return f"{FROM_FILE}{plain(url_file(kind), folder)}"
