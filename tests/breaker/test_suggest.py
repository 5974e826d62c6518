from breaker.reset.suggest import suggest_steps
from breaker.settings import ArchiveStep, Pm2Step
from collectors.model.spec import AgentSpec


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x" * 2000)


def test_sessions_are_offered_between_stop_and_start_and_nothing_else_is(tmp_path):
    make(tmp_path, "data/sessions/a.jsonl", "history.db", "context.txt", "chat.json", "session.py", ".env")
    make(tmp_path, ".git/session.json", "session_token.json", "src/chat/index.js", ".bash_history")
    make(tmp_path, "node_modules/x/session.json", "threads/auth.json", "session.log", "state.json")
    spec = AgentSpec(
        "sol",
        pm2="sol",
        workspace=tmp_path,
        session=tmp_path / "state.json",
        journal=tmp_path / "history.db",
        notes=(tmp_path / "context.txt",),
        logs=(tmp_path / "ch*.json",),
    )
    suggestions = suggest_steps(spec)
    assert [(one.step, one.recommended) for one in suggestions] == [
        (Pm2Step("stop", "sol"), True),
        (ArchiveStep(tmp_path / "state.json"), True),
        (ArchiveStep(tmp_path / "data/sessions"), False),
        (Pm2Step("start", "sol"), True),
    ]
    assert suggestions[1].label == "Archive state.json (2 KB, written under a minute ago)"


def test_with_no_session_named_a_fresh_one_is_recommended(tmp_path):
    make(tmp_path, "session.json")
    (suggestion,) = suggest_steps(AgentSpec("sol", workspace=tmp_path))
    assert suggestion.recommended


def test_a_missing_workspace_offers_nothing(tmp_path):
    assert suggest_steps(AgentSpec("sol", workspace=tmp_path / "absent")) == []
