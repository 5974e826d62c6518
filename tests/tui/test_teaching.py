"""A log that was not understood is taught from the screen."""

from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from collectors.model.lesson import Figure, Lesson, Meaning
from tests.support.command import reported
from tests.support.marks import slow
from tests.tui.driving import watching
from turnwatch import teaching
from turnwatch.config.follow import ConfigFollower
from turnwatch.config.load import load_config
from turnwatch.config.model import Config
from turnwatch.live.backend import LiveBackend
from turnwatch.live.engine import Engine, Options
from turnwatch.places import state_dir
from turnwatch.registry import AgentRegistry

FAILURE = "ERROR bowl runneth over"


@asynccontextmanager
async def on_log(lines):
    log = Path("odd.log").absolute()
    log.write_text("".join(f"2026-03-10 03:{minute:02}:00 {text}\n" for minute, text in enumerate(lines)))
    engine = Engine(AgentRegistry([log], Config()), Options(state_dir()), ConfigFollower(None))
    async with watching(LiveBackend(engine)) as user:
        await user.sees("odd")
        await user.press("l")
        await user.sees("Teach this line", lines[-1][:20])
        yield user


async def teach(user, *keys, sees):
    await user.press("enter", *keys)
    await user.sees("y Save", *sees)
    await user.press("y")
    await user.no_longer_sees("Teach turnwatch")


@pytest.mark.parametrize(
    "shape",
    [
        "INFO pondered for 2.1s over {:,} crumbs",
        slow("INFO pondered heft={}"),
        slow('{{"msg": "pondered", "load": {{"heft": {}}}}}'),
    ],
)
async def test_calls_their_size_and_a_failure_are_taught_with_no_pattern_typed(shape):
    async with on_log([shape.format(size) for size in (9100, 4000, 9300)] + [FAILURE] * 3) as user:
        await teach(user, "2", "2", sees=["context overflow"])
        await user.press("up", "up", "up")
        await teach(user, "1", sees=["ok"])
        await teach(user, "4", sees=["9,300"])
        await user.press("escape")
        await user.sees("Death loop", "9,300")
    agent = reported("odd.log")["odd"]
    assert (agent["counts"], agent["context"]["tokens"]) == ({"ok": 3, "context_overflow": 3}, 9300)


@pytest.mark.parametrize(
    ("shape", "choice"),
    [
        ("brain replied heft {}, mood fine", ()),
        ('{{"msg": "pondered", "tries": {{"n": 7}}, "load": {{"n": {}}}}}', ("2",)),
    ],
)
async def test_a_size_that_was_taught_first_is_kept(shape, choice):
    async with on_log([shape.format(size) for size in (9100, 4000, 9300)]) as user:
        await teach(user, "4", *choice, sees=["9,300"])
        await teach(user, "1", sees=["ok"])
    agent = reported("odd.log")["odd"]
    assert (agent["counts"], agent["context"]["tokens"]) == ({"ok": 3}, 9300)


async def test_a_line_inside_an_object_stands_for_the_object():
    async with on_log(["musing {\n  heft: 9461,\n  mood: 'fine'\n}"] * 2 + ["done"]) as user:
        await user.press("up", "up", "up")
        await teach(user, "1", sees=["Every line like musing"])
        await teach(user, "4", sees=["9,461"])
    assert reported("odd.log")["odd"]["counts"] == {"ok": 2}


async def test_fewer_words_take_in_more_lines_and_more_words_fewer():
    async with on_log(["pondered cats well", "pondered dogs well", "pondered dogs badly"]) as user:
        await user.press("enter", "1")
        for scope in ("pondered dogs badly", "pondered dogs "):
            await user.sees(f"Every line like {scope}", "y Save")
            await user.press("minus")
        await user.sees("y Save")
        await user.press("y")
        await user.no_longer_sees("Teach turnwatch")
    assert reported("odd.log")["odd"]["counts"] == {"ok": 3}


async def test_it_says_when_a_lesson_changes_nothing():
    async with on_log(["ERROR llm call failed: prompt is too long"]) as user:
        await user.press("enter", "1")
        await user.sees("This changes nothing")


async def test_it_warns_before_failures_stop_counting():
    async with on_log(
        ["call finish_reason=stop prompt_tokens=900", "call failed: 400 prompt is too long"]
    ) as user:
        await user.press("enter", "5")
        await user.sees("One failure would no longer count")


async def test_it_warns_before_failures_become_good_calls():
    async with on_log([FAILURE] * 2) as user:
        await teach(user, "2", "1", sees=["unknown"])
        await user.press("enter", "1")
        await user.sees("Two failures would count as good calls")


async def test_search_goes_from_line_to_line():
    async with on_log(
        ["first crumb", *(f"tick {number}" for number in range(40)), "last crumb", "tock"]
    ) as user:
        await user.press("/", *"CRUMB", "enter")
        await user.sees("▸ 2026-03-10 03:41:00 last crumb")
        await user.press("n")
        await user.sees("▸ 2026-03-10 03:00:00 first crumb")


def test_a_lesson_leaves_the_users_entries_with_where_alone():
    entries = (f'[[agents.sol.profile]]\nwhere = {{ ev = "{name}" }}\nrole = "call"\n' for name in ("a", "b"))
    (path := Path("mine.toml").absolute()).write_text(
        before := '[agents.sol]\nlogs = "x.log"\n' + "".join(entries)
    )
    config = load_config(path)
    lesson = Lesson('{"ev": "a", "heft": 900}', Meaning.SIZE, figure=Figure("heft = 900", "heft"))
    teaching.teach(AgentRegistry((), config), config.agents[0].spec, lesson, approve=False)
    assert path.read_text().startswith(before)
