from textual.events import MouseScrollUp

from collectors.model.events import Event, Kind
from collectors.model.views import Activity, Doing
from tests.tui.driving import watching
from tests.tui.scenes import NOW, MemoryBackend, agent, call, lumen
from tui.backend import LogTail


def with_calls(first, last, **facts):
    return agent(events=tuple(call(turn) for turn in range(first, last + 1)), **facts)


def under_cursor(user):
    return next(row for row in user.text.split("\n") if "▸" in row)


async def test_the_list_follows_until_the_user_moves_up_and_end_rejoins():
    backend = MemoryBackend(with_calls(1, 50))
    async with watching(backend) as user:
        backend.change(with_calls(1, 60))
        await user.sees("call number 60", "following")
        await user.press("up")
        backend.change(with_calls(11, 90, events_before=10, doing=Doing(Activity.CALLING, NOW - 12)))
        await user.sees("Waiting for the model for 12 s", "End to follow")
        assert "call number 59" in under_cursor(user)
        await user.press("end")
        backend.change(with_calls(11, 91, events_before=10))
        await user.sees("call number 91", "following")


async def test_the_cursor_keeps_its_call_when_the_past_is_filled_in_behind_it():
    backend = MemoryBackend(with_calls(40, 50))
    async with watching(backend) as user:
        await user.press("up", "up")
        backend.change(with_calls(1, 50, doing=Doing(Activity.CALLING, NOW - 12)))
        await user.sees("Waiting for the model for 12 s")
        assert "call number 48" in under_cursor(user)


async def test_a_revised_call_is_redrawn_in_place():
    backend = MemoryBackend(agent(events=(call(1), call(2, Kind.UNKNOWN), call(3))))
    async with watching(backend) as user:
        await user.press("up")
        backend.change(agent(events=(call(1), call(2, Kind.PREMATURE_END), call(3))))
        await user.sees("·✕·")
        assert "premature end" in under_cursor(user)


async def test_the_wheel_leaves_the_tail_and_clicks_pick_and_open():
    async with watching(MemoryBackend(with_calls(1, 50))) as user:
        await user.pilot._post_mouse_events([MouseScrollUp], offset=(20, 19))
        await user.sees("End to follow")
        await user.click("call number 46")
        assert "call number 46" in under_cursor(user)
        await user.click("call number 46")
        await user.sees("/srv/logs/out.log:138")


async def test_a_click_on_the_strip_goes_to_that_call():
    async with watching(MemoryBackend(lumen())) as user:
        await user.click("✕✕✕")
        assert "premature end ×3" in under_cursor(user)


async def test_times_and_turns_may_be_absent_and_other_days_show_their_date():
    events = (Event(Kind.OK, "bare"), call(7, time=NOW - 86400), call(8, time=NOW))
    async with watching(MemoryBackend(agent(events=events))) as user:
        await user.sees("bare", "2026-03-13 18:01:00     7", " 18:01:00                8")
        await user.press("home", "enter")
        await user.sees("No line or row was kept")


async def test_the_filter_narrows_the_list_and_takes_q_as_a_letter():
    async with watching(MemoryBackend(lumen())) as user:
        await user.press("slash", "q")
        await user.sees("No event matches")
        await user.press("backspace", *"-ok", "enter")
        await user.sees("4 of 90 events")
        assert "· ok" not in user.text
        await user.press("escape")
        await user.sees("· ok")


async def test_evidence_can_be_copied():
    async with watching(MemoryBackend(lumen())) as user:
        await user.press("up", "up", "up", "enter", "c")
        assert user.app.clipboard.count("premature end, ") == 3
        assert user.app.clipboard.endswith(
            "premature end, 2026-03-14 17:57:38, turn 85: 1,180 reasoning tokens, no finish reason\n"
            '/srv/logs/out.log:255\n    {"turn": 85, "event": "premature_end"}'
        )


async def test_the_raw_log_refreshes_and_says_what_cannot_be_read():
    backend = MemoryBackend(agent())
    async with watching(backend) as user:
        await user.press("l")
        await user.sees("first line")
        backend.logs[0] = LogTail("/srv/logs/out.log", ("first line", "x" * 100 + "the end"))
        await user.sees("the end")
        await user.press("tab")
        await user.sees("it is missing")
        backend.errors["raw_logs"] = RuntimeError("it broke")
        await user.sees("it broke")
