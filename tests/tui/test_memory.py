"""A dashboard stays open for weeks, so what has been closed must be let go."""

import gc

import pytest
from textual.screen import Screen
from textual.strip import Strip

from tests.support.waiting import eventually
from tests.tui.driving import LARGE, watching
from tests.tui.scenes import MemoryBackend, sol
from tui import keys

PAGES = [key for key in keys.LOOKING if key not in (keys.FILTER, keys.NEXT_AGENT)]
OPENERS = [
    *(key for key in PAGES if key not in (keys.SORT, keys.DISMISS)),
    keys.DISARM,
    keys.HELP,
    keys.PALETTE,
    keys.RESET,
    keys.UNDO,
    keys.ARM,
    keys.PAUSE,
    keys.TRUST,
]


def alive(kind):
    gc.collect()
    return sum(isinstance(one, kind) for one in gc.get_objects())


async def open_and_close(user, key, times):
    for _ in range(times):
        await user.press(key)
        await eventually(lambda: len(user.app.screen_stack) == 2)
        await user.pilot.pause()
        await user.press("escape")
        await eventually(lambda: len(user.app.screen_stack) == 1)
        await user.pilot.pause()


def opener(key):
    """Each takes a dozen paints of a large screen, so only one page and one question are tried by default."""
    return pytest.param(key, id=key.label, marks=() if key in (keys.LOG, keys.RESET) else pytest.mark.slow)


@pytest.mark.parametrize("key", [opener(key) for key in OPENERS])
async def test_a_closed_dialog_leaves_neither_itself_nor_its_lines_behind(key):
    async with watching(MemoryBackend(sol(), untrusted_config="turnwatch.toml"), LARGE) as user:
        await open_and_close(user, key.key, 1)
        screens, lines = alive(Screen), alive(Strip)
        await open_and_close(user, key.key, 3)
        assert alive(Screen) <= screens + 1
        assert alive(Strip) < lines + 2 * LARGE[1]
