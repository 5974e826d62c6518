from collectors.model.events import Kind
from collectors.model.views import ContextPoint, ContextView, SessionView, SourceState, SourceView, Status
from tests.tui.driving import watching
from tests.tui.scenes import NOW, MemoryBackend, agent, call

HIDDEN = frozenset({Kind.PREMATURE_END, Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED})


def coder(number, status=Status.HEALTHY, **facts):
    facts = {
        "harness": "Codex",
        "project": f"/src/site{number}",
        "counts": {Kind.OK: 2},
        "context": ContextView(150_000, 200_000),
        "chart": (ContextPoint(None, 50_000), ContextPoint(None, 150_000)),
        "last_ok": call(2, time=NOW - 180),
    } | facts
    return agent(f"codex-{number}", status, **facts)


async def test_the_overview_labels_each_of_hundreds_and_puts_the_worst_first():
    agents = [coder(number, Status.CRITICAL if number == 250 else Status.HEALTHY) for number in range(300)]
    async with watching(MemoryBackend(*agents)) as user:
        await user.press("o")
        await user.sees("300, worst first", "/src/site250")
        first = next(row for row in user.text.split("\n") if "▸" in row)
        assert all(part in first for part in ("■", "codex-250", "Codex · site250", "75%", "▂▆", "3 min"))


async def test_sessions_open_from_the_overview_with_subagents_under_their_parent():
    helper = SessionView("helper-1", ContextView(9000, 200_000), 1)
    sessions = (SessionView("main-1", ContextView(150_000, 200_000), 1, subagents=(helper,)),)
    events = (call(1, session="main-1"), call(2, session="helper-1", subagent=True))
    async with watching(MemoryBackend(coder(1), coder(2, sessions=sessions, events=events))) as user:
        await user.press("o", "down", "e")
        await user.sees("Sessions · codex-2", "└ helper-1", "9,000   5%")
        await user.press("down", "enter")
        await user.sees("1 of 2 events", "subagent: call number 2")


async def test_what_a_harness_hides_is_never_shown_as_zero():
    async with watching(MemoryBackend(coder(1, hidden=HIDDEN))) as user:
        await user.sees("reasoning cannot be seen")
        assert "cut 0" not in user.text
        await user.press("i")
        await user.sees("Codex does not record these")


async def test_an_agent_of_unknown_health_is_not_chosen_over_a_healthy_one():
    sources = (SourceView("/logs/web.log", "log", SourceState.NOT_UNDERSTOOD),)
    web = agent("web", Status.UNKNOWN, sources=sources)
    async with watching(MemoryBackend(web, coder(1, Status.UNKNOWN, sources=sources), coder(2))) as user:
        await user.sees("codex-2 is healthy")
