"""Lines that are known by their form mean what they would if each were read by itself."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.logs.forms import Forms
from collectors.logs.reader import LogReader
from collectors.monitor import Monitor
from collectors.spec import AgentSpec
from tests.night import START

STAMPS = [
    "",
    "%Y-%m-%dT%H:%M:%S: ",
    "%Y-%m-%d %H:%M:%S,250 ",
    "[%H:%M:%S] ",
    "%Y-%m-%dT%H:%M:%S: %Y-%m-%dT%H:%M:%S.250Z ",
    "%b %d %H:%M:%S host sol[812]: ",
]
LINES = [
    "[turn {}] finishReason: STOP prompt_tokens: {} output_tokens: {} text_chars: {}",
    "[turn {}] finishReason: undefined prompt_tokens: {} reasoning_tokens: {} 🌅",
    "reply finish_reason=stop took=1.{}s",
    "usage input_tokens={} cache_read_input_tokens={} output_tokens={}",
    "usage prompt_tokens={} completion_tokens={}  ",
    "context {} / {} tokens",
    "finish_reason=stop prompt_tokens={} token=9{}",
    "finish_reason=stop prompt_tokens={} usage {{",
    "model call failed: {} overloaded",
    "user: it said finish_reason=stop prompt_tokens={}",
    "wake {} ok",
    "  only some words",
    "  text_chars: {}",
    "  (empty response from the model)",
    "calling the model",
    "}}",
]


def events_in(path):
    events = []
    with closing(Monitor(AgentSpec("sol", (path,)), on_settled=events.extend)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        return events + monitor.intake.recent


def write(path, stamp, lines, random):
    with path.open("w") as log:
        at = START
        for line in lines:
            at += random.choice([0, 1, 40])
            numbers = [random.choice([0, 503, *random.sample(range(1, 10**6), 6)]) for _ in range(4)]
            print(datetime.fromtimestamp(at, UTC).strftime(stamp) + line.format(*numbers), file=log)
    return path


@settings(max_examples=100)
@given(
    st.sampled_from(STAMPS),
    st.lists(st.sampled_from(LINES), min_size=2, max_size=5),
    st.randoms(use_true_random=True),
)
def test_forms_change_no_event(tmp_path_factory, stamp, lines, random):
    path = write(tmp_path_factory.mktemp("forms") / "sol.log", stamp, random.choices(lines, k=120), random)
    by_forms = events_in(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Forms, "alike_in", lambda *_: [])
        assert events_in(path) == by_forms


@pytest.mark.parametrize("stamp", STAMPS)
def test_few_lines_of_an_ordinary_log_are_read_one_by_one(tmp_path, monkeypatch, stamp):
    read, read_record = [], LogReader._read_record
    monkeypatch.setattr(
        LogReader, "_read_record", lambda *given, **how: read.append(read_record(*given, **how))
    )
    path = tmp_path / "sol.log"
    lines = (
        f"{datetime.fromtimestamp(START + 9 * n, UTC).strftime(stamp)}finish_reason=stop prompt_tokens={n}\n"
        for n in range(1, 501)
    )
    path.write_text("".join(lines))
    assert [event.prompt_tokens for event in events_in(path)] == [*range(1, 501)]
    assert len(read) < 20
