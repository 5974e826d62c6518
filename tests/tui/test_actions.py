from pathlib import Path

import pytest

from breaker.views import BreakerView, Command, Plan, Refusal
from tests.support.waiting import eventually
from tests.tui.driving import watching
from tests.tui.scenes import NOW, STEPS, SUGGESTIONS, MemoryBackend, agent, lumen, sol


@pytest.mark.parametrize("key", ["enter", "escape", "n"])
async def test_a_reset_shows_its_steps_and_cancels_by_default(key):
    backend = MemoryBackend(sol())
    async with watching(backend) as user:
        await user.press("r")
        await user.sees("Reset sol?", "in the middle of a call", *STEPS)
        await user.press(key)
        await user.no_longer_sees("Reset sol?")
    assert not backend.calls_to("reset")


async def test_each_result_shows_as_it_happens_and_the_reset_runs_once():
    backend = MemoryBackend(sol())
    backend.gate.clear()
    async with watching(backend) as user:
        await user.press("r")
        await user.sees(STEPS[0])
        await user.press("y", "y", "escape", "enter")
        await user.sees(f"✓ {STEPS[0]}", f"▸ {STEPS[1]}")
        backend.gate.set()
        await user.sees(f"✓ {STEPS[2]}", "sol was reset.")
        await user.press("y", "enter")
        await user.no_longer_sees("sol was reset.")
    assert backend.calls_to("reset") == [("sol",)]


async def test_the_button_resets_the_agent_that_the_dialog_was_opened_for():
    backend = MemoryBackend(lumen(), sol())
    async with watching(backend) as user:
        await user.press("r")
        await user.sees(STEPS[0])
        backend.change(lumen())
        await user.sees("no longer watched")
        await user.click("Reset   ")
        await user.sees("sol was reset.")


async def test_quitting_waits_for_a_reset_to_end():
    backend = MemoryBackend(sol())
    backend.gate.clear()
    async with watching(backend) as user:
        await user.press("r")
        await user.sees(STEPS[0])
        await user.press("y", "q")
        await user.sees("then quitting")
        assert not user.app._exit
        backend.gate.set()
        await eventually(lambda: user.app._exit)
        assert [str(words) for words in user.app._exit_renderables] == ["sol was reset."]
    assert backend.asked[-2:] == [("reset ended",), ("stop",)]


async def test_a_failed_undo_says_which_step_and_why():
    async with watching(MemoryBackend(sol())) as user:
        await user.press("u")
        await user.sees("Undo the last reset of sol?", "restore /srv/sol/session.json")
        await user.press("y")
        await user.sees("failed: the disk is full", "✕ Nothing was restored.")


@pytest.mark.parametrize("method", ["plan_reset", "reset"])
@pytest.mark.parametrize(
    ("error", "said"),
    [(Refusal("Another reset is running."), "✕ Another reset"), (KeyError("password=hunter22"), "[hidden]")],
)
async def test_an_error_in_a_reset_becomes_a_message(method, error, said):
    backend = MemoryBackend(sol())
    backend.errors[method] = error
    async with watching(backend) as user:
        await user.press("r")
        await user.sees(STEPS[0] if method == "reset" else said)
        await user.press("y")
        await user.sees(said, "Close")


async def test_with_no_steps_the_user_chooses_them_and_is_then_asked():
    backend = MemoryBackend(sol())
    backend.plan = Plan(())
    async with watching(backend) as user:
        await user.press("r")
        await user.sees("restart alone may reload", "[x] Archive session.json", "[ ] Archive cache.json")
        await user.click("Archive cache.json")
        await user.press("up", "space", "down", "down", "down", *"q/s.db", "enter")
        await user.sees("Saved in /srv/turnwatch.toml", "Reset sol?")
        steps = tuple(SUGGESTIONS[index].step for index in (0, 2, 3))
        assert backend.calls_to("save_steps") == [("sol", steps, "q/s.db")]
        assert not backend.calls_to("reset")
        await user.press("y")
        await user.sees("sol was reset.")


async def test_the_chooser_stays_open_when_it_cannot_save():
    backend = MemoryBackend(sol())
    backend.plan, backend.suggestions = Plan(()), ()
    backend.errors["save_steps"] = Refusal("The config is not writable.")
    async with watching(backend) as user:
        await user.press("r")
        await user.sees("Another path")
        await user.press("s")
        await user.sees("Tick a step")
        await user.press("up", "x", "enter")
        await user.sees("The config is not writable.", "Another path")


@pytest.mark.parametrize("opening", [[], ["b"]])
async def test_the_breakers_keys_send_their_commands(opening):
    backend = MemoryBackend(sol())
    async with watching(backend) as user:
        await user.press(*opening, "a", "enter", "d", "enter", "z", "enter")
        assert not backend.calls_to("command")
        for keys, command in {
            "ay": "arm",
            "dy": "disarm",
            "z2": "pause",
            "Z": "resume",
            "x": "release",
        }.items():
            await user.press(*keys)
            await user.sees(f"{command} done for sol.")
    sent = [("sol", command, 3600 if command is Command.PAUSE else 0) for command in Command]
    assert backend.calls_to("command") == sent


async def test_the_breaker_shows_its_state_and_log():
    backend = MemoryBackend(sol())
    async with watching(backend) as user:
        await user.sees("■ Locked", "overflow ●●●", "3 of 3 resets this hour", "x Release")
        await user.press("b")
        await user.sees("Reset after three overflows.", "failed: permission denied", "u Undo")
        backend.change(
            agent("sol", breaker=BreakerView(paused_until=NOW + 900, hindrance="no steps are set"))
        )
        await user.sees("Paused until 18:16.", "No steps are set", "Z Resume")


async def test_a_refused_command_is_a_message():
    backend = MemoryBackend(sol())
    backend.errors["command"] = Refusal("It is not locked.")
    async with watching(backend) as user:
        await user.press("x")
        await user.sees("It is not locked.")


async def test_a_found_config_is_trusted_only_on_request():
    backend = MemoryBackend(lumen(), untrusted_config="/w/turnwatch.toml")
    async with watching(backend) as user:
        await user.sees("False reset at 17:57", "Config not trusted", "/w/turnwatch.toml")
        await user.press("T")
        await user.sees("run ./clear.sh")
        await user.press("enter")
        await user.no_longer_sees("run ./clear.sh")
        assert not backend.calls_to("trust_config")
        await user.click("T Trust")
        await user.sees("run ./clear.sh")
        await user.press("y")
        await user.no_longer_sees("Config not trusted")


async def test_read_only_disables_every_action_and_says_so():
    backend = MemoryBackend(sol(), read_only=True, untrusted_config="/w/turnwatch.toml")
    async with watching(backend) as user:
        await user.sees("READ-ONLY")
        assert "r Reset" not in user.text
        await user.press(*"ruadzZxTy", "b", *"rx")
        await user.sees("every action is off")
    assert backend.asked == [("start",), ("stop",)]


async def test_the_theme_is_remembered_and_a_broken_one_is_reported():
    Path("themes").mkdir()
    Path("themes/mine.toml").write_text('[colors]\naccent = "#123456"')
    Path("themes/bad.toml").write_text("[colors")
    async with watching(MemoryBackend(lumen())) as user:
        await user.sees("bad.toml was not loaded")
        assert list(user.app.available_themes) == ["dark", "light", "colour-blind", "mine"]
        await user.press(*["ctrl+t"] * 3)
        await eventually(lambda: Path("choice").exists() and "mine" in Path("choice").read_text())
    async with watching(MemoryBackend(lumen())) as user:
        assert user.app.current_theme.primary == "#123456"


async def test_a_theme_that_cannot_be_remembered_still_applies():
    Path("file").touch()
    async with watching(MemoryBackend(lumen()), choice_file=Path("file/choice")) as user:
        await user.press("ctrl+t")
        await user.sees("will not be remembered")
        assert user.app.theme == "light"
