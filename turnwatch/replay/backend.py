"""A recording as the dashboard sees it. It holds no breaker and no outbox, so it cannot act or alert."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from breaker.views import RECORDING, Move, Refusal, Snapshot
from collectors.model.events import Event
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.profiles.rules import Rules
from tui.backend import LogTail
from turnwatch.batch import Progress, Warn
from turnwatch.errors import UserError
from turnwatch.replay.logs import logs_around
from turnwatch.replay.player import Player
from turnwatch.replay.recall import Recall
from turnwatch.replay.targets import find
from turnwatch.replay.track import Track

Load = Callable[[Warn, Progress], Iterable[Track]]
_FRAME_S = 0.1
_BADGE = "REPLAY"


class _Stopped(Exception):
    """The user left while the recordings were being read."""


class ReplayBackend(Recall):
    """`names` are in the order to show. It opens on the first track that `load` gives, at `open_at`."""

    def __init__(self, names: Sequence[str], load: Load, open_at: Callable[[Track], float]) -> None:
        self._names, self._load, self._open_at = names, load, open_at
        self._tracks: dict[str, Track] = {}
        self._player: Player | None = None
        self._loading: tuple[str, float] | None = ("", 0.0)
        self._notices: tuple[str, ...] = ()
        self._moving = threading.Lock()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._showing: threading.Thread | None = None

    def start(self, publish: Callable[[Snapshot], None]) -> None:
        threading.Thread(target=self._read, name="replay reader", daemon=True).start()
        self._showing = threading.Thread(target=self._show, args=(publish,), name="replay", daemon=True)
        self._showing.start()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()
        if self._showing is not None:
            self._showing.join()

    def steer(self, agent: str, move: Move) -> None:
        with self._steering(agent) as player:
            player.move(move)

    def seek_within(self, agent: str, first_share: float, last_share: float) -> None:
        with self._steering(agent) as player:
            player.seek_within(first_share, last_share)

    def go_to(self, agent: str, text: str) -> None:
        _, place = find(text, [self._tracks[agent]])
        with self._steering(agent) as player:
            player.move(Move.PAUSE)
            player.seek(place)

    def raw_logs(self, agent: str) -> Sequence[LogTail]:
        return logs_around(*self._recording(agent), quoted=self._spec(agent).harness is None)

    def snapshot(self) -> Snapshot:
        """For one thread."""
        playhead, loading = None, self._loading
        places: list[tuple[Track, float]] = []
        with self._moving:
            if (player := self._player) is not None:
                playhead, tracks = player.playhead(), self._tracks
                places = [
                    (tracks[name], player.place_in(tracks[name])) for name in self._names if name in tracks
                ]
        return Snapshot(
            now=next((place for track, place in places if track.first_time is not None), 0.0),
            agents=tuple(track.at(place) for track, place in places),
            badge=_BADGE,
            read_only=True,
            notices=self._notices,
            playhead=playhead,
            loading=loading,
            feed=RECORDING,
        )

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise Refusal("This is a replay: it never acts.")

    plan_reset = reset = plan_undo = undo = suggest_steps = save_steps = _refuse
    command = describe_config = trust_config = reset_impact = replay = _refuse
    plan_protection = protect = figures_in = preview_lesson = teach = _refuse

    def _spec(self, agent: str) -> AgentSpec:
        return self._tracks[agent].spec

    def _rules(self, agent: str) -> Rules | None:
        return self._tracks[agent].rules

    def _recording(self, agent: str) -> tuple[Sequence[Event], int]:
        track = self._tracks[agent]
        return track.events, track.count_at(self._player.place_in(track)) if self._player else 0

    @contextmanager
    def _steering(self, agent: str) -> Iterator[Player]:
        with self._moving:
            assert self._player is not None, "an agent is shown only once there is a player"
            self._player.turn_to(self._tracks[agent])
            yield self._player
        self._wake.set()

    def _read(self) -> None:
        try:
            for track in self._load(self._notify, self._progress):
                self._tracks = self._tracks | {track.name: track}
                if self._player is None:
                    self._player = Player(track, self._open_at(track))
                    self._wake.set()
        except _Stopped:
            return
        except Exception as error:
            said = error.message if isinstance(error, UserError) else f"{one_line(repr(error))}."
            self._notify(f"The recording could not be read: {said}")
        self._loading = None
        self._wake.set()

    def _notify(self, text: str) -> None:
        self._notices += (text,)

    def _progress(self, agent: str, share: float) -> None:
        if self._stop.is_set():
            raise _Stopped
        self._loading = agent, share

    def _show(self, publish: Callable[[Snapshot], None]) -> None:
        """Moves that come faster than frames are all made, and only the last is drawn."""
        while not self._stop.is_set():
            self._wake.clear()
            began, snapshot = time.monotonic(), self.snapshot()
            publish(snapshot)
            is_playing = snapshot.playhead is not None and snapshot.playhead.playing
            self._wake.wait(_FRAME_S if is_playing or snapshot.loading else None)
            if is_playing and self._player is not None:
                with self._moving:
                    self._player.advance(time.monotonic() - began)
