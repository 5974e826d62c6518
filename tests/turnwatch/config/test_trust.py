import stat

import pytest

from turnwatch.config.load import load_config
from turnwatch.config.model import Config, user_config_path
from turnwatch.config.trust import describe, trust
from turnwatch.errors import UserError
from turnwatch.places import state_dir

PAGES = "[[alerts]]\nrun = ['page']\n"


def test_a_found_config_is_trusted_only_once_approved_and_until_it_changes(path):
    path.write_text(PAGES)
    assert load_config(path).trusted
    assert not load_config(None).trusted
    trust(load_config(None))
    assert load_config(None).trusted
    path.write_text(PAGES + "# changed")
    assert not load_config(None).trusted


def test_the_users_own_config_is_trusted_also_from_inside_its_folder(monkeypatch):
    user_config_path().parent.mkdir(parents=True)
    user_config_path().write_text(PAGES)
    assert load_config(None).trusted
    monkeypatch.chdir(user_config_path().parent)
    assert load_config(None).trusted


def test_approval_is_for_what_was_shown_not_for_what_replaced_it(path):
    path.write_text(PAGES)
    shown = load_config(None)
    path.write_text("[[alerts]]\nrun = ['other']\n")
    trust(shown)
    assert not load_config(None).trusted


def test_approval_does_not_follow_a_link_into_another_folder(path, home, monkeypatch):
    path.write_text(PAGES)
    trust(load_config(None))
    (home / path.name).symlink_to(path)
    monkeypatch.chdir(home)
    assert not load_config(None).trusted


def test_approvals_are_for_the_owner_only(load):
    trust(load(PAGES))
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in state_dir().rglob("*")) == [0o600, 0o700]


def test_what_cannot_be_approved_is_explained(load, path, monkeypatch):
    with pytest.raises(UserError, match="to trust"):
        trust(Config())
    monkeypatch.setenv("TURNWATCH_HOME", str(path))
    with pytest.raises(UserError, match="TURNWATCH_HOME"):
        trust(load(PAGES))


def test_the_description_has_every_power_and_no_secret(load, path):
    config = load(r"""
        history.retention = "2d"
        alerts = [
          { ntfy = "https://me:s3cr3t@push.example/s3cr3t" },
          { webhook = "https://dormant.example/s3cr3t", headers = { Key = "env:API_KEY" } },
          { run = ["curl", "https://push.example/s3cr3t"] },
        ]
        [agents.sol]
        notes = "N.md"
        notes_budget = 100
        [agents.sol.breaker]
        mode = "armed"
        note = "STATE.md"
        auto_prune = true
        reset = [
          { archive = "session.json" }, { pm2 = "restart" }, { signal = "HUP" }, { prune = true },
          { http = "http://localhost:1/s3cr3t", body = "s3cr3t" },
          { run = ["sh", "-c", "token=$(evil-command) \u001b[2K"] },
        ]""")
    text = "|".join(describe(config))
    for power in (
        *("armed", f"note to {path.parent}/STATE.md", "session.json to the archive", "restart sol", "SIGHUP"),
        *("N.md to 50 tokens", "when over budget", "POST to localhost", "$(evil-command) \\x1b[2K"),
        *("ntfy (push.example)", "run curl", "dormant.example", "API_KEY", "history after 2 days"),
    ):
        assert power in text
    assert "s3cr3t" not in text
    assert text.isprintable()
