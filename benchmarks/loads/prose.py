"""Filler text and time stamps."""

import random
import time

WORDS = (  # noqa: SIM905
    "the a of to and then because index cache parser graph node edge socket frame "
    "buffer commit branch notebook essay thread queue worker result file module test "
    "check read write update compare trace follow finish draft dependency incremental "
    "stream window schedule archive report value first next small quiet"
).split()
NON_ASCII = ("naïve café", "Größe", "日本語のメモ", "журнал", "→ ✓", "🌅", "مرحبا")
TOOLS = ("read_file", "run_shell", "web_fetch", "grep", "notepad_write", "git_commit")


class Prose:
    """Cheap filler text: random slices of one long string."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        words = rng.choices(WORDS, k=60_000)
        self._plain = " ".join(words)
        for index in range(11, len(words), 12):
            words[index] += "\n"
        for index in range(0, len(words), 150):
            words[index] = rng.choice((*NON_ASCII, '"quoted"', "\tindent"))
        self._rich = " ".join(words)

    def line(self, size: int) -> str:
        start = self._rng.randrange(len(self._plain) - size)
        return self._plain[start : start + size]

    def block(self, size: int) -> str:
        start = self._rng.randrange(len(self._rich) - size)
        return self._rich[start : start + size]


def stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def stamp_ms(seconds: float) -> str:
    return f"{stamp(seconds)}.{int(seconds % 1 * 1000):03d}Z"
