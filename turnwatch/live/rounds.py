"""Which agents to look at in one step of the engine, so that a quiet agent costs next to nothing."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from pathlib import Path

from turnwatch.live.watched import Watched

_QUIET_LOOKS = 10  # in one round, which comes about once a second
_MOST_ROUNDS = 10  # between two looks at one agent


class Rounds:
    def __init__(self) -> None:
        self._queue: deque[str] = deque()
        self._readers: dict[Path, set[str]] = {}  # of each file, and of each folder

    def follow(self, watched: Mapping[str, Watched], folders: Mapping[str, Collection[Path]]) -> None:
        if set(self._queue) != watched.keys():
            self._queue = deque(watched)
        self._readers = defaultdict(set)
        for name, one in watched.items():
            for path in (*one.monitor.sources, *folders[name]):
                self._readers[path].add(name)

    def next_round(self) -> set[str]:
        """For what no change of a file announces: a stall, a process that ended, a file on a network disk."""
        count = min(max(_QUIET_LOOKS, -(-len(self._queue) // _MOST_ROUNDS)), len(self._queue))
        names = {self._queue[place] for place in range(count)}
        self._queue.rotate(-count)
        return names

    def concerned_by(self, changed: Collection[Path]) -> set[str]:
        """A file that is nobody's may be new to anyone who reads in its folder."""
        readers = (
            self._readers.get(path) or self._readers.get(path.parent) or self._queue for path in changed
        )
        return set().union(*readers)
