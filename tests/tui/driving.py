"""Run the dashboard on a backend, and wait for what it shows."""

from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.screen_text import screen_text
from tests.support.waiting import eventually
from tui.app import Dashboard

SMALL, LARGE = (80, 24), (160, 48)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def text(self):
        return screen_text(self.app)

    def _shows(self, phrases):
        text = self.text
        return all(phrase in text for phrase in phrases)

    async def sees(self, *phrases):
        try:
            await eventually(lambda: self._shows(phrases))
        except AssertionError:
            raise AssertionError(f"{phrases} never showed on:\n{self.text}") from None

    async def no_longer_sees(self, phrase):
        await eventually(lambda: phrase not in self.text)

    async def click(self, phrase):
        """On the last place where it shows."""
        await self.sees(phrase)
        y, row = [(y, row) for y, row in enumerate(self.text.split("\n")) if phrase in row][-1]
        await self.pilot.click(offset=(row.rindex(phrase), y))

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.pilot.pause()


@asynccontextmanager
async def watching(backend, size=SMALL, choice_file=Path("choice")):
    app = Dashboard(backend, themes_dir=Path("themes"), choice_file=choice_file)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.no_longer_sees("Looking for agents")
        await pilot.pause()
        yield user
