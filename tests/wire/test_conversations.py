"""What requests tell of an agent's conversations, with no text kept."""

import pytest

from collectors.model.events import Kind
from wire.conversations import Conversations
from wire.prompt import prompt_of
from wire.tally import Tally

TOOLS = [{"type": "function", "function": {"name": "read"}}]


class Wire:
    def __init__(self):
        self.conversations, self.now = Conversations(b"key"), 1000.0

    def call(self, history, kind=Kind.OK, *, system="You are Sol.", tools=TOOLS, reply="", headers=None):
        """`history` is what the user and the model said, in turn."""
        roles = ("user", "assistant")
        messages = [{"role": roles[at % 2], "content": text} for at, text in enumerate(history)]
        self.now += 60
        body = {"messages": [{"role": "system", "content": system}, *messages], "tools": tools}
        placement, tally = self.conversations.place(prompt_of(body), headers or {}, self.now), Tally()
        tally.add_text(reply)
        self.conversations.end(placement, self.conversations.outcome_of(kind, tally, self.now + 1))
        return placement

    def talk(self, turns):
        history = []
        for turn in range(turns):
            self.call([*history, f"wake {turn}"], reply=answer("Sol", turn))
            history += [f"wake {turn}", answer("Sol", turn)]
        return history


def answer(user, turn):
    return f"This is answer number {turn} for {user}, which nobody else was given."


@pytest.mark.parametrize("style", ["plain", "same greeting", "clock in the system prompt", "sliding window"])
def test_five_chats_are_told_apart_and_none_is_taken_for_a_reset(style):
    wire, histories, found = Wire(), {user: [] for user in "ABCDE"}, set()
    for turn in range(12):
        for user, history in histories.items():
            history.append("Hello" if style == "same greeting" and not turn else f"{user} asks {turn}")
            system = f"It is {wire.now}. You are Sol." if "clock" in style else "You are Sol."
            sent = history[-5:] if style == "sliding window" else history
            placement = wire.call(sent, system=system, reply=answer(user, turn))
            history.append(answer(user, turn))
            assert placement.follows is None
            found |= {(user, placement.conversation)} if turn else set()
    assert len(found) == len({conversation for _, conversation in found}) == 5


def test_a_fresh_start_after_failures_is_a_reset():
    wire = Wire()
    history = wire.talk(4)
    failed = [wire.call([*history, f"wake {turn}"], Kind.PREMATURE_END) for turn in (4, 5, 6)]
    follows = wire.call(["wake 7"]).follows
    assert (follows.kind, follows.is_guess) == (Kind.CONTEXT_RESET, False)
    assert {one.conversation for one in failed} == {follows.conversation}


def test_a_fresh_start_that_may_be_a_new_user_is_only_a_guess():
    wire = Wire()
    wire.talk(4)
    assert wire.call(["Good morning, what can you do?"]).follows.is_guess


def test_a_summary_is_a_side_call_and_what_begins_with_it_is_a_compaction():
    wire, summary = Wire(), "So far the survey has covered six islands and found no terns."
    history = wire.talk(6)
    assert wire.call([*history, "Summarise."], tools=[], reply=summary).is_side
    assert wire.call([f"Summary: {summary}", "Noted.", "wake 6"]).follows.kind is Kind.COMPACTION


def test_a_call_for_a_title_leaves_the_conversation_as_it_was():
    wire = Wire()
    history = wire.talk(3)
    before = wire.call([*history, "wake 3"], reply=answer("Sol", 3))
    assert wire.call(["Name this chat."], system="Give a title.", tools=[]).is_side
    after = wire.call([*history, "wake 3", answer("Sol", 3), "wake 4"])
    assert (after.conversation, after.follows, after.is_side) == (before.conversation, None, False)


def test_separate_tasks_are_not_resets():
    wire = Wire()
    assert [wire.call([f"Classify mail {'x' * number}"]).follows for number in range(5)] == [None] * 5


def test_an_id_outranks_the_text():
    wire, session = Wire(), "x-claude-code-session-id"
    first, second = (wire.call(["wake"], headers={session: name}) for name in "ab")
    helper = wire.call(["wake"], headers={session: "a", "x-claude-code-agent-id": "1"})
    assert len({first.conversation, second.conversation, helper.conversation}) == 3
    assert (first.is_side, helper.is_side) == (False, True)


def test_the_same_tool_call_and_result_hash_alike_though_a_reminder_counts():
    def answered(number, result):
        call = {"type": "tool_use", "id": f"t{number}", "name": "read", "input": {"path": "a"}}
        said = f"{result}<system-reminder>{number} left</system-reminder>"
        messages = [
            {"role": "user", "content": "go"},
            {"role": "assistant", "content": [call]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": f"t{number}", "content": said}],
            },
        ]
        return Conversations(b"key").place(prompt_of({"messages": messages}), {}, 0).answered

    assert answered(1, "empty") == answered(2, "empty") != answered(3, "full")


def test_the_makeup_names_the_largest_item_by_its_tool():
    call = {"id": "1", "function": {"name": "web_fetch", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "s" * 100},
        {"role": "user", "content": "u" * 10},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "r" * 5000},
    ]
    makeup = prompt_of({"messages": messages, "tools": TOOLS}).makeup()
    assert (makeup.system, makeup.tool_results) == (100, 5000)
    assert (makeup.largest[0].what, makeup.largest[0].bytes, makeup.largest[0].turn) == (
        "web_fetch result",
        5000,
        1,
    )
