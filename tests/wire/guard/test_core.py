"""Bytes in, decisions out: no sockets and no clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.provider.reply import sse
from tests.support.provider.script import Script
from tests.support.provider.server import ROUTES
from tests.wire.guard.frames import DONE, STOP, TEXT, THINK, WHOLE, chunk
from wire.dialects import dialect_for
from wire.guard.hold import Hold
from wire.guard.limits import Limits
from wire.reply import StreamReading
from wire.sse import Framer
from wire.tally import Tally

CHAT, GEMINI = "/chat/completions", ":streamGenerateContent"
PATHS = ["/messages", CHAT, "/responses", GEMINI]


def holding(path=CHAT, choices=1, **limits):
    reading = StreamReading(dialect_for("POST", path), Tally(choices))
    return reading, Hold(reading, Limits(**limits), 0)


def through(data, path=CHAT, *, size=7, choices=1):
    reading, hold = holding(path, choices)
    sent = b"".join(hold.feed(data[at : at + size], 0) for at in range(0, len(data), size))
    return reading, sent + hold.close()


def stream_of(path, step, line_end=b"\n"):
    reply = Script(step, 10_000, 0).advance({}, "toy")[1]
    return "".join(ROUTES[path].frames(reply)).encode().replace(b"\n", line_end)


@given(st.lists(st.lists(st.sampled_from([b"\n", b"\r", b"data:", b"x", b"\xe2\x80\xa8"])).map(b"".join)))
def test_framing_loses_no_byte_and_does_not_depend_on_the_chunks(chunks):
    framer = Framer()
    frames = [frame for one in chunks for frame in framer.feed(one)]

    assert b"".join(frame.raw for frame in frames) + framer.rest() == b"".join(chunks)
    assert [frame.data for frame in frames if frame.data] == [
        frame.data for frame in Framer().feed(b"".join(chunks)) if frame.data
    ]


@given(
    st.sampled_from(PATHS),
    st.sampled_from(["ok", "tool", "think_only", "exhaust", "empty", "truncate", "refuse"]),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.integers(1, 400),
)
def test_a_finished_reply_comes_out_as_it_went_in(path, step, line_end, size):
    data = stream_of(path, step, line_end)
    reading, sent = through(data, path, size=size)

    assert sent == data
    assert not reading.is_cut
    assert reading.tally.tool_calls == (step == "tool")
    assert reading.tally.prompt_tokens == 10_000


@pytest.mark.parametrize("path", PATHS)
def test_reasoning_cut_at_any_byte_sends_nothing(path):
    data = stream_of(path, "cut")
    for end in range(len(data) + 1):
        reading, sent = through(data[:end], path, size=4096)
        assert (sent, reading.is_cut) == (b"", True), end


def test_a_torn_frame_is_told_from_a_clean_close_and_never_goes_out():
    assert not through(THINK)[0].is_torn
    reading, sent = through(THINK + TEXT + TEXT[:-9])
    assert (reading.is_torn, reading.is_cut, sent) == (True, True, THINK + TEXT)


@pytest.mark.parametrize(
    ("data", "sent", "is_cut"),
    [
        (THINK + STOP, THINK + STOP, False),
        (THINK + STOP + DONE[:8], THINK + STOP, False),
        (THINK + STOP[:-2], THINK + STOP, False),
        (b"\xef\xbb\xbf" + WHOLE, b"\xef\xbb\xbf" + WHOLE, False),
        (TEXT + DONE, TEXT + DONE, False),
        (THINK + DONE, b"", True),
        (b": keep-alive\n\n", b"", True),
        (chunk({"content": "\n\n"}) + THINK, b"", True),
        (THINK + b'data: {"choi\n\n', b"", True),
    ],
)
def test_the_finish_reason_decides_and_the_sentinel_only_vouches_for_an_answer(data, sent, is_cut):
    reading, got = through(data)
    assert (got, reading.is_cut) == (sent, is_cut)


def test_every_choice_has_to_finish():
    second, second_stop = chunk({"content": "Hi."}, index=1), chunk({}, "stop", index=1)
    assert through(TEXT + second + STOP)[0].is_cut
    assert through(TEXT + STOP, choices=2)[0].is_cut
    assert not through(TEXT + second + STOP + second_stop, choices=2)[0].is_cut
    assert through(TEXT + STOP + DONE, choices=2)[0].tally.finish_reason == "stop"


@pytest.mark.parametrize(
    ("path", "ending"),
    [
        ("/messages", sse({"type": "error", "error": {"type": "overloaded_error"}}, named=True)),
        (CHAT, sse({"error": {"code": 502, "message": "Model down"}})),
        ("/responses", sse({"type": "error", "code": "server_error", "message": "Oh"}, named=True)),
        (GEMINI, '{\n  "error": {\n    "code": 503\n  }\n}\n'),
        (GEMINI, '{"error": {"code": 503}}\n\n'),
        (GEMINI, sse({"promptFeedback": {"blockReason": "SAFETY"}})),
        (GEMINI, sse({"response": {"candidates": [{"finishReason": "STOP"}]}})),
    ],
)
def test_a_providers_own_ending_is_passed_on_and_is_no_cut(path, ending):
    data = stream_of(path, "cut") + ending.encode()
    reading, sent = through(data, path)
    assert (sent, reading.is_cut) == (data, False)


@pytest.mark.parametrize(
    "data", [b'data: {"token": "a"}\n\ndata: {"tok', b"data: hello\n\n", b'{"a": 1}\n{"a']
)
def test_a_stream_of_another_kind_is_untouched(data):
    reading, sent = through(data)
    assert (sent, reading.is_cut) == (data, False)


KEYS = st.sampled_from(
    "type choices delta content candidates parts message response usage error index item output "  # noqa: SIM905
    "finish_reason tool_calls function content_block usageMetadata".split()
)
TYPES = st.sampled_from(
    ["message_start", "message_delta", "response.completed", "response.output_item.added"]
)
VALUES = st.recursive(
    st.none() | st.integers() | TYPES,
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(st.dictionaries(KEYS, VALUES))
def test_a_frame_of_any_shape_is_passed_on_whole_or_not_at_all(fields):
    data = sse(fields).encode()
    assert {through(data, path, size=4096)[1] for path in PATHS} <= {data, b""}


def test_keep_alives_do_not_put_off_silence():
    _, hold = holding(silence_s=10)
    hold.feed(THINK, 5)
    hold.feed(b': processing\n\ndata: {"type": "ping"}\n\n', 14)
    assert (hold.wake_at_s, hold.is_over) == (15, False)
    assert (hold.wake(15), hold.is_silent) == (b"", True)


def test_by_default_a_long_thought_that_sends_only_pings_is_no_cut():
    _, hold = holding()
    hold.feed(THINK, 0)
    for now_s in range(5, 300, 5):
        hold.feed(b'data: {"type": "ping"}\n\n', now_s)
        assert not hold.is_over
    assert hold.feed(TEXT, 300) == TEXT


def test_past_the_cap_in_time_frames_flow_and_silence_is_the_clients_affair():
    _, hold = holding(hold_s=20)
    assert hold.feed(THINK, 19) == b""
    assert hold.wake(hold.wake_at_s) == THINK
    assert hold.wake_at_s is None
    assert hold.feed(THINK + DONE, 500) == THINK
    assert hold.is_over


def test_past_the_cap_in_bytes_frames_flow():
    _, hold = holding(hold_bytes=len(THINK))
    assert [hold.feed(THINK, 0) for _ in range(3)] == [b"", THINK * 2, THINK]


@given(st.integers(1, 20), st.floats(0, 60))
def test_the_pauses_keep_within_the_budget(attempts, backoff_s):
    limits = Limits(attempts, backoff_s)
    *pauses, last = [limits.pause_after(number, 0) for number in range(1, attempts + 1)]
    assert last is None
    assert sum(pauses) <= backoff_s + 1e-9
    assert limits.pause_after(1, limits.hold_s) is None
