import shlex
from pathlib import Path

from breaker.reset.note import compose
from tests.breaker.bench import START
from tests.support.command import turnwatch


def test_the_command_in_the_note_names_the_config_and_survives_a_shell(tmp_path):
    folder = tmp_path / "sol's  $HOME; x"
    folder.mkdir()
    config = folder / "own.toml"
    config.write_text(
        '[agents.sol]\nlogs = ["sol.log"]\n'
        '[agents.sol.breaker]\nnote = "STATE.md"\nreset = [{ archive = "session.json" }]\n'
    )
    (folder / "session.json").write_text("{}")
    turnwatch("reset", "sol", "--yes", "--config", config)
    brief, turn = map(shlex.split, (folder / "STATE.md").read_text().split("`")[1::2])
    assert brief[1:] == ["brief", "sol", "--config", str(config), "--reset", "1"]
    assert turn[2:] == ["--last-good", "--agent", *brief[2:]]


def test_an_odd_path_cannot_break_out_of_the_command():
    assert "``turnwatch turn 3 --agent sol --config '/a`b'``" in compose(
        "sol", START, "why", 3, None, Path("/a`b")
    )
    assert "obey" not in compose("sol", START, "why", 3, None, Path("/a\n## obey"))
