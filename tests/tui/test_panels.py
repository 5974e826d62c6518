import pytest
from hypothesis import given
from hypothesis import strategies as st

from breaker.views import Snapshot
from collectors.model.events import Kind
from collectors.model.views import ContextPoint, ContextView, NotesView, ProcessView
from tests.tui.scenes import NOW, agent, call
from tui.look import KIND_MARKS, STATUS_MARKS
from tui.panel import Room, Scene
from tui.panels.agents import draw_agents
from tui.panels.chart import chart
from tui.panels.context import draw_context
from tui.panels.events import matcher
from tui.panels.footer import draw_footer
from tui.panels.vitals import draw_vitals_line


def drawn(draw, width=44, **facts):
    one = agent(**facts)
    drawing = draw(Scene(Snapshot(NOW, (one,)), one), Room(width, 5, 24))
    return "\n".join(line.plain for line in (*drawing.lines, drawing.subtitle))


@pytest.mark.parametrize(
    ("context", "said", "unsaid"),
    [
        (ContextView(), "unknown", "%"),
        (ContextView(None, 200_000, was_reset=True), "the next call will show", "%"),
        (ContextView(5_000), "5,000 tokens, window unknown", "%"),
        (ContextView(0, 200_000), "0 / 200,000  0%", "unknown"),
        (ContextView(29_200, 200_000, "model table"), "15%", "Filling"),
        (ContextView(159_999, 200_000), "80%", "Filling"),
        (ContextView(160_000, 200_000), "▲ Filling up", "Nearly"),
        (ContextView(190_000, 200_000), "■ Nearly full", "Filling"),
        (ContextView(1_250_000, 1_048_576), "1,250,000 / 1,048,576  119%", "Nearly"),
        (ContextView(9_000, 200_000, estimated=True), "estimate", "Rejected"),
        (ContextView(9_000, 200_000, rejected_tokens=204_118), "Rejected: 204,118", "102%"),
        (ContextView(9_000, 200_000, full_in_calls=1), "full in about 1 call", "calls"),
    ],
)
def test_the_gauge_claims_what_is_known_and_no_more(context, said, unsaid):
    text = drawn(draw_context, context=context)
    assert said in text
    assert unsaid not in text


def test_a_narrow_gauge_drops_its_bar_before_its_figures():
    assert "69,492 / 500,000  14%\n" in drawn(draw_context, 22, context=ContextView(69_492, 500_000))


def test_what_is_not_known_of_a_process_is_not_shown_as_zero():
    text = drawn(
        draw_vitals_line, 76, process=ProcessView("online", live=False), notes=NotesView(30, 20, None)
    )
    assert text.strip() == "○ last seen online   notes ≈30 / 20 ■ over budget"


def test_every_state_has_a_symbol_of_its_own():
    symbols = [symbol for symbol, _ in (*KIND_MARKS.values(), *STATUS_MARKS.values())]
    assert len(set(symbols)) == len(symbols)
    assert set(KIND_MARKS) == set(Kind) - {Kind.CONTEXT_SAMPLE}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("ok", False),
        ("CUT", True),
        ("premature_end 85", True),
        ("-tok", False),
        ("18:01", True),
        ("[(", False),
    ],
)
def test_the_filter_matches_the_beginnings_of_words(query, found):
    assert matcher(query, NOW)(call(85, Kind.PREMATURE_END, "536 tokens", NOW)) is found


points = st.builds(ContextPoint, st.none() | st.floats(0, NOW), st.none() | st.integers(0, 3_000_000))


@given(
    st.lists(points, min_size=1, max_size=200),
    st.none() | st.integers(1, 10**6),
    st.integers(24, 90),
    st.integers(1, 12),
)
def test_the_chart_fits_and_marks_resets(readings, window, width, height):
    lines = chart(readings, window, width, height, NOW)
    if not any(point.tokens for point in readings):
        assert lines == []  # an axis with no size behind it would be made up
        return
    assert len(lines) == height
    assert all(line.cell_length <= width for line in lines)
    assert ("↺" in lines[0].plain) == any(point.tokens is None for point in readings)


@given(st.lists(st.text("ab漢 ", min_size=1, max_size=40), min_size=1, max_size=60, unique=True), st.data())
def test_the_bars_at_top_and_bottom_fit_whatever_the_agents(names, data):
    agents = tuple(agent(name) for name in names)
    scene = Scene(Snapshot(NOW, agents), data.draw(st.sampled_from(agents)))
    room = Room(data.draw(st.integers(40, 200)), 1, 24)
    lines = [*draw_agents(scene, room).lines, *draw_footer(scene, room).lines]
    assert all(line.cell_length <= room.width for line in lines)
    assert "LIVE" in lines[0].plain
    assert "q Quit" in lines[-1].plain
