import pytest
from hypothesis import given
from hypothesis import strategies as st

from breaker.reset import note, prune
from breaker.reset.sections import POINTER, trimmed
from breaker.settings import Mode, PruneStep
from breaker.views import Refusal
from collectors.model.views import NotesView
from tests.breaker.bench import START, Bench, view_of

FILLER = "words " * 60 + "\n"
HEAD = "# Sol\nWho I am.\n\n"
NOTES = HEAD + "".join(f"## Day {day}\n{FILLER}" for day in range(40))


def trim(text, tokens):
    return trimmed(text.encode(), tokens, "ARCHIVE").decode()


def headings(text):
    return [line.lstrip("# ") for line in text.splitlines() if line.startswith("##")]


def test_the_head_pinned_sections_and_the_newest_stay():
    pinned = f"## Rules (pinned)\n### One\n{FILLER}## Old\n<!-- pinned -->\n"
    kept = trim(NOTES.replace("## Day 3\n", pinned + "## Day 3\n"), 330)
    assert kept.startswith(HEAD + POINTER + "ARCHIVE")
    assert headings(kept) == ["Rules (pinned)", "One", "Old", "Day 38", "Day 39"]


@pytest.mark.parametrize("days", [range(1, 9), range(8, 0, -1)])
def test_dates_say_what_is_oldest_and_standing_sections_outlast_them(days):
    log = "".join(f"### 2026-03-0{day}\n{FILLER}" for day in days)
    kept = trim(f"{HEAD}## Goals\nShip.\n## Log\n{log}", 230)
    assert set(headings(kept)) == {"Goals", "Log", "2026-03-07", "2026-03-08"}


def test_code_is_never_cut_or_taken_for_a_heading():
    code = "```sh\n# a comment\n" + FILLER + "```\n"
    kept = trim(f"{HEAD}## Old\n{code}## New\n{code}", 130)
    assert kept.endswith(f"-->\n## New\n{code}")


def test_our_old_notes_go_first_and_what_the_agent_wrote_after_them_stays():
    ours = [note.compose("sol", START, "why", turn, None) + f"mine {turn}\n" for turn in range(6)]
    kept = trim(f"{HEAD}## Work\n" + "".join(ours), 200)
    assert kept.count("## turnwatch") == 1
    assert "turnwatch turn 5" in kept
    assert all(f"mine {turn}" in kept for turn in range(6))


def test_notes_without_sections_lose_their_oldest_lines():
    kept = trim(HEAD + "".join(f"- item {number}\n" for number in range(500)), 100)
    assert kept.startswith(HEAD.strip())
    assert kept.endswith("- item 499\n")
    assert len(kept) <= 400


LINES = st.sampled_from(
    ["# A\n", "## B\n", "### 2026-01-02\n", "## pinned\n", "```\n", "\n", "é\r\n", FILLER]
)


@given(st.lists(LINES, max_size=40), st.integers(0, 600))
def test_pruning_only_ever_removes_whole_lines(lines, tokens):
    text = HEAD + "".join(lines)
    kept = trim(text, tokens)
    original = iter(text.splitlines())
    assert all(line in original for line in kept.splitlines() if not line.startswith(POINTER))
    assert kept.startswith("# Sol\nWho I am.\n")
    assert len(kept.encode()) <= len(text.encode())


def over_budget(tmp_path, steps=None, **settings):
    bench = Bench(tmp_path, steps, {"notes_budget": 1000}, **settings)
    bench.notes.write_text(NOTES)
    return bench


def test_a_pruning_keeps_links_and_modes_and_can_be_undone(tmp_path):
    bench = over_budget(tmp_path)
    target = bench.notes.rename(tmp_path / "real.md")
    target.chmod(0o644)
    bench.notes.symlink_to(target)
    assert "500 tokens" in bench.circuit.plan_prune().steps[0]
    assert bench.circuit.prune(print).ok
    assert (bench.notes.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o644)
    assert target.stat().st_size <= 2000
    assert bench.resets == 0
    with pytest.raises(Refusal, match="within their budget"):
        bench.circuit.prune(print)
    bench.undo()
    assert bench.notes.read_text() == NOTES


def test_a_prune_step_keeps_the_note_of_its_own_reset(tmp_path):
    bench = over_budget(tmp_path, lambda bench: [PruneStep(bench.notes, 500)])
    bench.fail()
    assert "context reset at" in bench.notes.read_text()
    assert bench.notes.stat().st_size <= 2000


@pytest.mark.parametrize(("moment", "pruned"), [("_keep", False), ("_holds", True)])
def test_an_edit_during_pruning_is_never_lost(tmp_path, monkeypatch, moment, pruned):
    bench, original = over_budget(tmp_path), getattr(prune, moment)

    def then_the_agent_writes(*args):
        result = original(*args)
        with bench.notes.open("a") as file:
            file.write("just now\n")
        return result

    monkeypatch.setattr(prune, moment, then_the_agent_writes)
    assert bench.circuit.prune(print).ok is pruned
    assert bench.notes.read_text().endswith("just now\n")
    assert bench.circuit.view().can_undo is pruned


def test_notes_that_cannot_shrink_say_so(tmp_path):
    bench = over_budget(tmp_path)
    bench.notes.write_text(HEAD + "## pinned\n" + FILLER * 40)
    assert "Shorten them by hand" in bench.circuit.prune(print).summary


def test_a_json_file_is_not_cut(tmp_path):
    bench = Bench(tmp_path, lambda bench: [PruneStep(bench.session, 100)])
    bench.session.write_text("[\n" + "1,\n" * 900 + "1]")
    assert "plain text" in bench.reset().summary


def test_several_files_share_the_budget(tmp_path):
    sizes = {"small": 100, "large": 2000, "larger": 9000}
    for name, tokens in sizes.items():
        (tmp_path / name).write_text("x" * tokens * 4)
    steps = prune.prune_steps([tmp_path / name for name in sizes], 1000)
    assert [(step.path.name, step.keep_tokens) for step in steps] == [("large", 200), ("larger", 200)]


def test_automatic_pruning_needs_arming_and_quiet_and_respects_an_undo(tmp_path):
    notes = NotesView(len(NOTES) // 4, 1000, START - 100)
    over_budget(tmp_path, auto_prune=True, mode=Mode.OBSERVE).wait(10, view_of(notes=notes))
    assert (tmp_path / "work/STATE.md").read_text() == NOTES
    bench = over_budget(tmp_path, auto_prune=True)
    bench.wait(10, view_of(notes=notes, in_call=True))
    assert bench.notes.read_text() == NOTES
    bench.wait(1, view_of(notes=notes))
    assert bench.notes.stat().st_size <= 2000
    bench.undo()
    bench.wait(3600, view_of(notes=notes))
    assert bench.notes.read_text() == NOTES
