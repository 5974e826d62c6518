from tests.support.waiting import eventually
from tests.tui.driving import watching
from turnwatch.demo.stage import staged_demo
from turnwatch.live.backend import LiveBackend


async def test_the_demo_shows_a_false_reset_and_lets_the_user_free_a_wedged_agent(home):
    with staged_demo() as engine:
        backend = LiveBackend(engine)
        try:
            async with watching(backend) as user:
                await user.sees("DEMO", "False reset at", "536, 536 and 1,180", "do not reset")
                await user.press("2")
                await eventually(lambda: engine.watched["sol"].view.streaks.overflow)
                await user.sees("Death loop")
                await user.press("r")
                await user.sees("session.json", "Cancel")
                await user.press("y")
                await user.sees("Close")
                await user.press("escape")
                await user.sees("Healthy again")
        finally:
            backend.stop()
    assert engine.watched["sol"].view.context.tokens < 30_000
    assert not engine.watched["wren"].view.incidents
    assert [path.name for path in home.rglob("*")] == ["tmp"]
