from breaker.views import Plan
from collectors.model.turn import Attempt, ToolUse, Turn
from tests.tui.driving import watching
from tests.tui.scenes import STEPS, MemoryBackend, agent, call
from tui.backend import Recalled


async def test_a_long_turn_scrolls_and_is_shortened_on_the_screen_but_not_in_a_copy():
    backend = MemoryBackend(agent(events=(call(84),)))
    tools = (ToolUse("read", "big.txt", "x" * 200_000 + "the very end"), ToolUse("write", "[b]out"))
    attempt = Attempt(call(84), "Done.", "Let me think.", tools)
    backend.recalled = Recalled(turn=Turn(84, (attempt,), prompt="Wake up."))
    async with watching(backend) as user:
        await user.press("enter")
        await user.sees("out.log:252", "Turn 84", "Wake up.", "Let me think.", "Done.", "read big.txt")
        await user.pilot.pause()  # until the page has its full height
        await user.press("end")
        await user.sees("shortened", "write [b]out", "(none is on record)")
        await user.press("c")
        assert "the very end" in user.app.clipboard


async def test_without_a_journal_the_evidence_stays_and_the_page_says_why():
    backend = MemoryBackend(agent(events=(call(84),)))
    backend.recalled = Recalled(remark="wren has no journal.")
    async with watching(backend) as user:
        await user.press("enter")
        await user.sees("out.log:252", "wren has no journal.")


async def test_the_stakes_never_push_the_steps_or_the_buttons_off_a_small_screen():
    backend = MemoryBackend(agent())
    backend.plan = Plan(STEPS, ("It is in a call.",), tuple(f"Git: tree {n} is dirty." for n in range(40)))
    async with watching(backend) as user:
        await user.press("r")
        await user.sees(*STEPS, "It is in a call.", "tree 0 is dirty", " Cancel  ")
        await user.press("end")
        await user.sees("tree 39 is dirty")
