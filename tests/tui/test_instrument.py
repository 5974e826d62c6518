"""What it is doing now, the table of calls, and what fills the context."""

import pytest
from msgspec.structs import replace

from breaker.views import BreakerView, Phase
from collectors.model.events import Event, Kind, Proof
from collectors.model.makeup import Item, Parts
from collectors.model.turn import Attempt, ToolUse, Turn
from collectors.model.views import Activity, ContextView, Doing
from tests.tui.driving import LARGE, SMALL, watching
from tests.tui.scenes import NOW, MemoryBackend, agent, lumen
from tui.backend import Recalled

FETCHED = Item("web_fetch result", 69_000)


def working(**more):
    sizes = [10_000 + 500 * turn + 17_000 * (turn > 20) for turn in range(40)]
    events = [
        Event(
            Kind.OK,
            "fine",
            NOW - 30 * (40 - turn),
            turn,
            prompt_tokens=size,
            tools=("read_file",),
            duration_s=2.0,
        )
        for turn, size in enumerate(sizes)
    ]
    events[20] = replace(events[20], tools=("web_fetch",), added=(FETCHED,), duration_s=41.0)
    largest = (replace(FETCHED, turn=20, time=events[20].time),)
    context = ContextView(sizes[-1], 200_000, "config", parts=Parts(10_000, 9_000, 27_500), largest=largest)
    return agent(
        **{"events": tuple(events), "context": context, "last_ok": events[-1], "last_record_at": NOW} | more
    )


def under_cursor(user):
    return next(row for row in user.text.split("\n") if "▸" in row)


@pytest.mark.parametrize(
    ("activity", "words"),
    [
        (Activity.CALLING, "Waiting for the model for 12 s"),
        (Activity.IN_TOOL, "Running read_file for 12 s"),
        (Activity.COMPACTING, "Compacting for 12 s"),
    ],
)
async def test_it_says_what_the_agent_is_doing_and_at_what_pace(activity, words):
    async with watching(MemoryBackend(working(doing=Doing(activity, NOW - 12)))) as user:
        await user.sees(words, "40 calls/h", "2.0 s a call")
        assert "cached" not in user.text
        assert "$" not in user.text


async def test_a_hang_outranks_an_incident_that_is_over_which_can_be_dismissed():
    hung = lumen()
    hung = replace(hung, view=replace(hung.view, doing=Doing(Activity.CALLING, NOW - 660)))
    async with watching(MemoryBackend(hung)) as user:
        await user.sees("for 11 min 00 s, which is far longer than usual", "False reset at")
        assert user.text.index("11 min") < user.text.index("False reset at")
        await user.press("D")
        await user.no_longer_sees("False reset at")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_one_key_shows_what_made_the_context_jump(size):
    async with watching(MemoryBackend(working()), size) as user:
        await user.press(">")
        await user.sees("▲ +17,500")
        assert "after web_fetch" in under_cursor(user)
        await user.press(">")
        await user.sees("The slowest first")
        assert "41 s" in under_cursor(user)
        await user.press("end")
        await user.sees("following")


async def test_an_item_opens_with_one_key():
    backend = MemoryBackend(shown := working())
    tools = (ToolUse("web_fetch", "{}", "The whole page."), ToolUse("ls", "{}", "a b"))
    backend.recall = lambda name, event: Recalled(
        turn=Turn(20, (Attempt(shown.view.events[20], tools=tools),))
    )
    async with watching(backend) as user:
        await user.sees("≈ tool results 59%")
        await user.press("c")
        await user.sees("web_fetch result", "turn 20", "69 KB")
        await user.press("enter")
        await user.sees("The whole page.")


async def test_items_of_one_size_each_open_their_own_text():
    shown, read = working(), Item("Read result", 3)
    call = replace(shown.view.events[-1], added=(read, read))
    context = replace(shown.view.context, largest=(replace(read, turn=call.turn, time=call.time),) * 2)
    backend = MemoryBackend(working(events=(call,), context=context))
    tools = (ToolUse("Read", "{}", "AAA"), ToolUse("Read", "{}", "BBB"))
    backend.recall = lambda name, event: Recalled(turn=Turn(39, (Attempt(call, tools=tools),)))
    async with watching(backend) as user:
        await user.press("c", "down", "enter")
        await user.sees("BBB")


async def test_a_tool_whose_result_is_in_is_not_running():
    call = Event(Kind.OK, "fine", NOW - 9, tools=("Read", "Bash"), added=(Item("Read result", 30),))
    async with watching(
        MemoryBackend(working(events=(call,), doing=Doing(Activity.IN_TOOL, NOW - 9)))
    ) as user:
        await user.sees("Running Bash for")
        assert "0 of 3" not in user.text


async def test_the_filter_finds_a_tool():
    async with watching(MemoryBackend(working())) as user:
        await user.press("/", *"fetch")
        await user.sees("1 of 40 events")


async def test_a_guess_looks_like_one():
    guess = Event(Kind.CONTEXT_OVERFLOW, "too long", NOW, proof=Proof.GUESSED)
    async with watching(MemoryBackend(agent(events=(guess,)))) as user:
        await user.sees("? context overflow?", "a guess, not counted")


@pytest.mark.parametrize(
    ("failed", "words"), [(False, "Checking that the reset helped"), (True, "The reset did not help")]
)
async def test_the_breaker_speaks_plainly(failed, words):
    async with watching(
        MemoryBackend(agent(breaker=BreakerView(Phase.HALF_OPEN, did_not_help=failed)))
    ) as user:
        await user.sees(words)


async def test_what_has_nothing_to_say_takes_no_room():
    async with watching(MemoryBackend(working()), LARGE) as user:
        await user.sees("What fills it")
        assert not any(
            words in user.text
            for words in ("Breaker log", "─ Sources", "─ Incidents", "in a row:", "unknown")
        )
