"""Draw the README's picture from the demo: uv run python docs/screenshot.py"""

import asyncio
import re
from pathlib import Path

from collectors.model.events import IncidentKind
from tui.app import Dashboard
from turnwatch.demo.stage import staged_demo
from turnwatch.live.backend import LiveBackend
from turnwatch.live.engine import Engine

SIZE = (100, 28)


def has_woken_from_false_reset(engine: Engine) -> bool:
    agents = engine.snapshot.agents if engine.snapshot else ()
    incidents = (incident for agent in agents for incident in agent.view.incidents)
    return any(one.kind is IncidentKind.FALSE_RESET and not one.open for one in incidents)


async def picture(engine: Engine) -> str:
    backend, scratch = LiveBackend(engine), engine.options.state_dir
    app = Dashboard(backend, themes_dir=scratch / "themes", choice_file=scratch / "theme")
    try:
        async with app.run_test(size=SIZE) as pilot, asyncio.timeout(60):
            while not has_woken_from_false_reset(engine):
                await pilot.pause(0.1)
            await pilot.pause(0.3)
            return app.export_screenshot(title="turnwatch demo")
    finally:
        backend.stop()


if __name__ == "__main__":
    with staged_demo() as demo:
        svg = asyncio.run(picture(demo))
    # Without these rules the picture loads no font from the web.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("<text ", '<text xml:space="preserve" ')  # some viewers drop leading spaces
    Path(__file__).with_suffix(".svg").write_text(re.sub(r"(?m)^\s+$\n", "", svg), encoding="utf-8")
