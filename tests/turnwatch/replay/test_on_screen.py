import pytest
from click.testing import CliRunner

from tests.support.waiting import eventually
from tests.tui.driving import watching
from tests.turnwatch.replay.nights import OVERFLOW, write_false_reset
from turnwatch.commands.replay import replay
from turnwatch.config.load import load_config
from turnwatch.live.backend import LiveBackend
from turnwatch.live.engine import Engine, Options
from turnwatch.places import state_dir
from turnwatch.registry import AgentRegistry


@pytest.fixture
def night(tmp_path):
    return write_false_reset(tmp_path / "lumen")


@pytest.fixture
def opened(monkeypatch):
    """The backend that the command would hand to the terminal."""
    monkeypatch.setattr("turnwatch.commands.replay.show", lambda backend: backend)
    return lambda *arguments: replay.main(list(map(str, arguments)), standalone_mode=False)


async def test_one_command_and_one_key_say_why_it_reset_and_what_it_was_doing(night, opened):
    async with watching(opened(night, "--at", "17:58")) as user:
        await user.sees("REPLAY", "False reset at 17:58", "2026-03-10 17:58:20")
        await user.press("enter")
        await user.sees("Not justified", "Woke at 20,086 tokens", "Turn 84", "survey of the north field")
        await user.press("c")
        assert "text: I am halfway through the survey" in user.app.clipboard
    assert not state_dir().exists()


async def test_the_controls_move_every_panel_and_nothing_acts(night, opened):
    async with watching(opened(night)) as user:
        await user.sees("88 of 93")
        await user.press("left")
        await user.sees("87 of 93", "The last three calls failed")
        await user.press("home")
        await user.sees(" 1 of 93", "61,000")
        await user.press("right_square_bracket", "l")
        await user.sees("emergency context reset", "the playhead is here")
        await user.press("escape", "g", "9", "9", "enter")
        await user.sees("There is no turn 99")
        await user.press("home", "delete", "enter")
        await user.sees(" 9 of 93", "69,000")
        await user.press("plus", "plus", "space")
        await user.sees("93 of 93", "3600×", "space Play")
        await user.press("home")
        await user.click("■")
        await user.sees("88 of 93")
        await user.press("r")
        await user.sees("it never acts")


async def test_a_turn_is_found_by_its_text_which_stays_text(tmp_path, opened):
    reply = "[@click=app.quit]needle[/] \x1b[2J[/x] api_key=abcdef123456"
    async with watching(opened(write_false_reset(tmp_path / "lumen", reply))) as user:
        await user.sees("88 of 93")
        await user.press("f", *"NEEDLE", "enter")
        await user.sees("One turn", "[@click=app.quit]needle[/] [/x] api_key=[hidden]")
        await user.press("enter")
        await user.sees("Turn 84", "text │ [@click=app.quit]needle[/] [/x] api_key=[hidden]")


async def test_p_replays_with_times_of_arrival_while_the_watch_goes_on(tmp_path):
    log = tmp_path / "sol-out.log"
    log.write_text(f"{OVERFLOW}\n")
    engine = Engine(AgentRegistry([log], load_config(None)), Options(state_dir()))

    async def fail_again(count):
        with log.open("a") as file:
            file.write(f"{OVERFLOW}\n")
        await eventually(lambda: len(engine.snapshot.agents[0].view.events) == count)

    async with watching(LiveBackend(engine)) as user:
        await user.sees("Only failures are on record")
        await eventually(lambda: engine.watched["sol"].monitor.is_live)
        await fail_again(2)
        await user.press("p")
        await user.sees("REPLAY", "2 of 2")
        assert "no times" not in user.text
        await user.press("left")
        await user.sees("no times  1 of 2")
        await fail_again(3)
        await user.sees("Live, sol: Death loop")
        assert "Only failures are on record" in user.text
        await user.press("p")
        await user.sees("LIVE", "sol · critical")


async def test_the_history_is_replayed_after_a_flush_with_another_threshold(tmp_path, opened):
    log, config = tmp_path / "sol.log", tmp_path / "named.toml"
    log.write_text("".join(f"2026-03-10T17:0{minute}:00Z {OVERFLOW}\n" for minute in (1, 3)))
    config.write_text('[agents.sol]\nlogs = "sol.log"\n')
    async with watching(
        LiveBackend(Engine(AgentRegistry([], load_config(config)), Options(state_dir())))
    ) as user:
        await user.sees("Two failed calls")
    log.write_text("")
    async with watching(opened("--config", config, "--threshold", 2)) as user:
        await user.sees("2 of 2", "Would reset it here", "17:03 Would have reset")
        await user.press("l")
        await user.sees("no longer holds this moment", "prompt is too long")


async def test_the_live_screen_has_the_handovers_and_the_stakes(night):
    async with watching(
        LiveBackend(Engine(AgentRegistry([night], load_config(None)), Options(state_dir())))
    ) as user:
        await user.sees("False reset")
        await user.press("h")
        await user.sees("would lose or keep now", "Journal:", "Not justified", "Recovered in 15 s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", "soon"], "not a time or a turn"),
        (["--at", "03:00"], "The recording runs from 2026-03-10 16:33 to 17:59"),
        (["--threshold", "0"], "--threshold"),
        (["--agent", "lumn"], "Did you mean lumen"),
    ],
)
def test_bad_arguments_exit_2_with_the_fix(night, arguments, message):
    result = CliRunner().invoke(replay, [str(night), *arguments])
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_with_nothing_on_record_it_says_so():
    result = CliRunner().invoke(replay, [])
    assert (result.exit_code, "nothing to replay" in result.output) == (2, True)
