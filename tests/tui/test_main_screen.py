import pytest
from msgspec.structs import replace as changed

from collectors.model.views import SourceState, SourceView, Status
from tests.tui.driving import LARGE, SMALL, watching
from tests.tui.scenes import NOW, MemoryBackend, agent, lumen, sol


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_it_says_what_happened_and_what_to_do(size):
    async with watching(MemoryBackend(lumen()), size) as user:
        await user.sees("Working again.", "✓ False reset at 17:57, now over.")
        assert "Retry on a missing finish reason" not in user.text
        await user.sees("69,492 / 500,000  14%", "full in about 3 h", "window from the config", "✕✕✕↺··")
        await user.sees("● online · up 3 h", "212 MB", "≈12,400 / 20,000", "last record 1 min ago")
        await user.sees("r Reset", "enter Evidence", "/ Filter", "l Log", "? Help", "q Quit", "LIVE 18:01")


async def test_a_large_screen_adds_incidents_and_the_breaker_log():
    async with watching(MemoryBackend(sol())) as user:
        assert "Breaker log" not in user.text
        await user.resize(*LARGE)
        await user.sees("■ Death loop at 17:59", "Reset after three overflows.", "pid 4242")


async def test_shrinking_a_large_screen_keeps_the_process_in_view():
    async with watching(MemoryBackend(sol()), LARGE) as user:
        await user.resize(*SMALL)
        await user.sees("2 restarts · 212 MB")


async def test_the_backend_is_started_and_stopped_once():
    backend = MemoryBackend(agent())
    async with watching(backend):
        assert backend.asked == [("start",)]
    assert backend.asked == [("start",), ("stop",)]


async def test_it_opens_on_the_worst_agent_and_then_stays_put():
    backend = MemoryBackend(agent("a"), agent("b", Status.WARNING), agent("c", Status.UNKNOWN))
    async with watching(backend) as user:
        await user.sees("b is warning.")
        backend.change(agent("a", Status.CRITICAL), agent("b"))
        await user.sees("■ a", "b is healthy.")


@pytest.mark.parametrize(("keys", "shown"), [([], "b is critical."), (["up"], "a is healthy.")])
async def test_the_first_reading_may_change_the_agent_unless_the_user_has_begun(keys, shown):
    backend = MemoryBackend(agent("a", reading=0.42), agent("b", reading=0.1))
    async with watching(backend) as user:
        await user.sees("Reading the past  42%")
        await user.press(*keys)
        backend.change(agent("a"), agent("b", Status.CRITICAL))
        await user.sees("■ b", shown)


async def test_keys_and_the_mouse_switch_agents():
    async with watching(MemoryBackend(agent("ash"), agent("bay"), agent("cob"))) as user:
        for key, name in [
            ("tab", "bay"),
            ("right", "cob"),
            ("tab", "ash"),
            ("shift+tab", "cob"),
            ("2", "bay"),
        ]:
            await user.press(key)
            await user.sees(f"{name} is healthy.")
        await user.press("9")
        await user.click("ash")
        await user.sees("ash is healthy.")


async def test_fifty_agents_with_long_names_are_all_in_sight():
    statuses = {17: Status.WARNING, 40: Status.CRITICAL}
    agents = [agent(f"{'long-' * 8}{n}", statuses.get(n, Status.HEALTHY)) for n in range(50)]
    async with watching(MemoryBackend(*agents)) as user:
        await user.sees("●" * 17 + "▲" + "●" * 22 + "■" + "●" * 9, "● 48", "long-40 is critical.")
        assert "-40 " in user.text.split("\n")[0]
        await user.press("o", "down", "enter")
        await user.sees("long-17 is warning.", "Context")


async def test_an_agent_that_goes_is_named():
    backend = MemoryBackend(agent("a"), agent("b"))
    async with watching(backend) as user:
        backend.change(agent("b"))
        await user.sees("a is no longer watched.", "b is healthy.")


@pytest.mark.parametrize("state", [SourceState.MISSING, SourceState.UNREADABLE, SourceState.NOT_UNDERSTOOD])
async def test_a_source_in_trouble_is_said_on_the_main_screen(state):
    source = SourceView(f"/{'deep/' * 30}journal.db", "journal", state, "Name its table in the config.")
    async with watching(MemoryBackend(agent(sources=(source,)))) as user:
        await user.sees(f"Journal {state}", "journal.db")
        await user.press("s")
        await user.sees("Name its table in the config.")


async def test_with_no_agent_it_says_where_it_looked_until_one_appears():
    backend = MemoryBackend(looked_in=("/home/ada/.pm2",))
    async with watching(backend) as user:
        await user.press("r", "l", "enter", "tab", "slash", "b", "o", "a", "1")
        await user.sees("No agent found", "/home/ada/.pm2", "turnwatch demo")
        backend.change(lumen())
        await user.sees("False reset")
        await user.press("enter")
        await user.sees("/srv/logs/out.log:261")


async def test_a_backend_that_cannot_start_is_a_message():
    backend = MemoryBackend()
    backend.errors["start"] = OSError("too many open files")
    async with watching(backend) as user:
        await user.sees("could not start", "too many open files")


async def test_a_notice_is_shown_once_even_if_its_snapshot_is_skipped():
    backend = MemoryBackend(agent())
    async with watching(backend) as user:
        backend.change(notices=("The disk is full.",))
        backend.change(notices=("The disk is full.",))
        backend.change(notices=())
        await user.sees("The disk is full.")
        assert user.text.count("The disk is full.") == 1


@pytest.mark.parametrize("key", ["escape", "l", "b", "i"])
async def test_an_unchanged_snapshot_paints_nothing(key, monkeypatch):
    backend = MemoryBackend(lumen(), sol())
    async with watching(backend, LARGE) as user:
        await user.press(key)
        await user.pilot.pause(0.7)
        painted = []
        monkeypatch.setattr(user.app, "_display", lambda screen, update: update and painted.append(update))
        backend.change(lumen(), sol(), now=NOW + 1)
        await user.pilot.pause(0.7)
        assert not painted
        backend.change(now=NOW + 120)
        await user.sees("LIVE 18:03" if key == "escape" else "sol")
        await user.pilot.pause(0.1)
        assert painted or key == "l"


async def test_incidents_lead_to_their_evidence():
    both = changed(lumen().view, incidents=lumen().view.incidents + sol().view.incidents)
    async with watching(MemoryBackend(type(lumen())(both, lumen().breaker))) as user:
        await user.press("i")
        await user.sees("■ Death loop at 17:59", "Reset locally")
        await user.press("down", "enter", "c")
        await user.sees("Evidence · lumen", "/srv/logs/out.log:255")
        assert user.app.clipboard.startswith("False reset: Three streams were cut")
        assert user.app.clipboard.count("premature end, 2026-03-14") == 3


async def test_help_fits_keys_and_symbols_on_a_small_screen():
    async with watching(MemoryBackend(agent())) as user:
        await user.press("question_mark")
        await user.sees("Release lock", "Undo reset", "■ critical", "✕ premature end", "↓ process exit")


async def test_the_palette_runs_our_commands():
    async with watching(MemoryBackend(lumen())) as user:
        await user.press("ctrl+p", *"raw")
        await user.sees("teach turnwatch a line")
        await user.press("enter")
        await user.sees("first line")


@pytest.mark.parametrize("key", ["escape", "enter", "l", "i", "s", "b", "o", "r", "z", "T", "question_mark"])
async def test_q_quits_from_every_screen(key):
    async with watching(MemoryBackend(lumen(), untrusted_config="/w/turnwatch.toml")) as user:
        await user.press(key)
        assert len(user.app.screen_stack) == (1 if key == "escape" else 2)
        await user.press("q")
        assert user.app._exit
