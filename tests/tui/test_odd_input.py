import pytest

from breaker.views import Action, BreakerView, Plan, Refusal, StepResult, Suggestion
from collectors.model.events import Event, Evidence, Incident, IncidentKind, Kind
from collectors.model.views import ContextView, ProcessView, SourceState, SourceView, Status, Verdict
from tests.support.marks import slow
from tests.tui.driving import LARGE, watching
from tests.tui.scenes import NOW, SUGGESTIONS, MemoryBackend, agent, lumen, sol
from tui.backend import LogTail

MARKUP = "[/x][@click=app.quit]"
ODD = f"\x1b[2J\x9b\x07{MARKUP}\\"


def odd_backend():
    event = Event(Kind.OK, ODD, NOW, 1, (Evidence(ODD, ODD),), ODD, model=ODD, finish_reason=ODD)
    incident = Incident(IncidentKind.CRASH_LOOP, 1, NOW, ODD, ODD, events=(event,))
    odd = agent(
        ODD,
        breaker=BreakerView(
            hindrance=ODD, actions=(Action(NOW, ODD, False, (StepResult(ODD, False, ODD),)),)
        ),
        verdict=Verdict(Status.CRITICAL, ODD, ODD, ODD, incident),
        context=ContextView(1, 2, ODD, model=ODD),
        events=(event,),
        incidents=(incident,),
        process=ProcessView(ODD, True),
        sources=(SourceView(ODD, ODD, SourceState.MISSING, ODD),),
    )
    backend = MemoryBackend(odd, looked_in=(ODD,), untrusted_config=ODD, notices=(ODD,))
    backend.logs, backend.powers = [LogTail(ODD, (ODD,), ODD)], [ODD]
    backend.plan = Plan((ODD,), (ODD,))
    backend.suggestions = [Suggestion(SUGGESTIONS[0].step, ODD, True)]
    backend.errors["command"] = Refusal(ODD)
    return backend


async def test_markup_and_escapes_stay_text_on_every_screen():
    backend = odd_backend()
    async with watching(backend, LARGE) as user:
        for keys in (["d"], ["enter", "c"], ["i"], *"lsboazT", ["r", "y"], ["r"], ["ctrl+p"]):
            await user.press(*keys)
            await user.pilot.pause()
            assert MARKUP in user.text
            assert user.text.replace("\n", "").isprintable()
            await user.press("escape")
            if "y" in keys:
                backend.plan = Plan(())
        assert MARKUP in user.app.clipboard
        assert "\x1b" not in user.app.clipboard
        backend.change(agents=())
        await user.sees("No agent found", MARKUP)


@pytest.mark.parametrize(
    "key", ["escape", "enter", "r", *map(slow, ("slash", "l", "i", "b", "o", "question_mark"))]
)
async def test_every_screen_survives_a_tiny_terminal_and_comes_back(key):
    async with watching(MemoryBackend(lumen(), sol(), untrusted_config="/w/turnwatch.toml")) as user:
        await user.press(key)
        await user.pilot.pause(0.1)
        before = user.text
        for size in [(1, 1), (9, 30), (130, 3), (30, 10), (80, 24)]:
            await user.resize(*size)
        await user.sees(before)
