import tomllib

import pytest

from tests.support.command import reported, turnwatch

LINES = [
    "INFO brain: thought it over in 3s weight={size} why=stop",
    "INFO loop: reply finish_reason=stop prompt_tokens={size} completion_tokens=90",
    "INFO loop: polished the lamp",
    "ERROR loop: wake failed: 429 rate_limit_error",
]


@pytest.fixture
def log(tmp_path):
    def write(*lines):
        path = tmp_path / "sol.log"
        stamped = (
            f"2026-03-10T10:{at:02}:00Z {line.format(size=900 + at)}\n" for at, line in enumerate(lines)
        )
        path.write_text("".join(stamped))
        return path

    return write


def config_with(folder, profile):
    path = folder / "own.toml"
    path.write_text(f'[agents.sol]\nlogs = "sol.log"\n[[agents.sol.profile]]\n{profile}\n')
    return path


def test_doctor_prints_each_template_and_those_that_it_could_not_place(log):
    said = " ".join(turnwatch("doctor", log(*LINES[1:] * 3)).stdout.split())
    placed, _, unplaced = said.partition("Not placed:")
    assert "3× call (by its names and words): INFO loop: reply prompt_tokens=" in placed
    assert "prompt_tokens=900 completion_tokens=90" in placed
    assert "3× INFO loop: polished the lamp" in unplaced


def test_what_init_writes_reads_the_same_and_can_be_edited(log, tmp_path):
    path, config = log(*LINES[1:] * 3), tmp_path / "own.toml"
    before = reported(path)["sol"]["counts"]
    turnwatch("init", path, "--config", config)
    entries = tomllib.loads(config.read_text())["agents"]["sol"]["profile"]
    assert sorted(entry["role"] for entry in entries) == ["call", "error", "noise"]
    assert reported("--config", config)["sol"]["counts"] == before == {"ok": 3, "rate_limited": 3}
    config.write_text(config.read_text().replace('role = "error"', 'role = "other_service"'))
    assert reported("--config", config)["sol"]["counts"] == {"ok": 3}


@pytest.mark.parametrize(
    ("profile", "counts", "tokens"),
    [
        ('template = "INFO loop: polished the lamp"\nrole = "reset"', {"context_reset": 1}, None),
        (
            'template = "INFO brain: thought it over in # weight="\nrole = "call"\n'
            'slots = { weight = "prompt_tokens" }',
            {"ok": 1},
            901,
        ),
        (
            'pattern = \'polished the\'\nrole = "error"\nkind = "context_overflow"',
            {"context_overflow": 1},
            None,
        ),
    ],
)
def test_an_entry_of_the_user_s_places_a_template(log, tmp_path, profile, counts, tokens):
    log(LINES[2], LINES[0].removesuffix(" why=stop"))
    sol = reported("--config", config_with(tmp_path, profile))["sol"]
    assert (sol["counts"], sol["context"]["tokens"]) == (counts, tokens)


@pytest.mark.parametrize(
    ("profile", "complaint"),
    [
        ('role = "call"', "exactly one of template, pattern and where"),
        ('template = "x"', "with role = one of"),
        ('template = "x"\nrole = "cal"', "Did you mean call?"),
        ("pattern = '(?P<size>\\d+'\nrole = \"size\"", "Patterns are RE2"),
        ("pattern = 'at (?P<size>\\d+)'\nrole = \"size\"", "no use for a group named size"),
    ],
)
def test_a_faulty_entry_is_explained(tmp_path, profile, complaint):
    assert complaint in turnwatch("report", "--config", config_with(tmp_path, profile), code=2).stderr
