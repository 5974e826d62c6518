"""The playhead, and every way to move it. Time that passes is an argument."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from breaker.views import SPEEDS, USUAL_SPEED, Move, Playhead
from turnwatch.replay.track import Track

_LEAP_SHARE = 0.05
_LONGEST_WAIT_S = 1.0  # of the user's time, while idle time is skipped


class Player:
    """Agents with times share one moment. Each one without has a playhead of its own."""

    def __init__(self, track: Track, place: float) -> None:
        self.track = track
        self.playing, self.speed, self.skips_idle = False, USUAL_SPEED, True
        self._moments = {_clock_of(track): place}

    @property
    def place(self) -> float:
        return self.place_in(self.track)

    def place_in(self, track: Track) -> float:
        return self._moments.get(_clock_of(track), track.end)

    def turn_to(self, track: Track) -> None:
        self.track = track
        self._moments.setdefault(_clock_of(track), track.end)

    def seek(self, place: float) -> None:
        self._moments[_clock_of(self.track)] = min(max(place, self.track.start), self.track.end)

    def seek_within(self, first_share: float, last_share: float) -> None:
        """To the landmark in this part of the span, if there is one: it is what the user pointed at."""
        first, last = self.track.place_of(first_share), self.track.place_of(last_share)
        landmark = self.track.landmark_in(first, last)
        self.seek(last if landmark is None else landmark)

    def move(self, move: Move) -> None:
        match move:
            case Move.STAY:
                pass
            case Move.PLAY_OR_PAUSE:
                self.playing = not self.playing
                if self.playing and not self.track.start <= self.place < self.track.end:
                    self.seek(self.track.start)
            case Move.FASTER | Move.SLOWER:
                index = SPEEDS.index(self.speed) + (1 if move is Move.FASTER else -1)
                self.speed = SPEEDS[min(max(index, 0), len(SPEEDS) - 1)]
            case Move.SKIP_IDLE_OR_NOT:
                self.skips_idle = not self.skips_idle
            case _:
                self.playing = False
                if (place := self._target(move)) is not None:
                    self.seek(place)

    def _target(self, move: Move) -> float | None:
        track, place = self.track, self.place
        leap = (track.end - track.start) * _LEAP_SHARE
        # The call on the screen is the last one up to here, so a step back is to the one before that.
        shown = bisect_right(track.calls, place) - 1
        return {
            Move.NEXT_CALL: _after(track.calls, place),
            Move.PREVIOUS_CALL: track.calls[shown - 1] if shown > 0 else None,
            Move.LEAP_ON: place + leap,
            Move.LEAP_BACK: place - leap,
            Move.NEXT_LANDMARK: _after(track.landmarks, place),
            Move.PREVIOUS_LANDMARK: _before(track.landmarks, place),
            Move.START: track.start,
            Move.END: track.end,
        }.get(move)

    def advance(self, elapsed_s: float) -> None:
        if not self.playing:
            return
        track, place = self.track, self.place
        rate = self.speed / (USUAL_SPEED if track.time_at(place) is None else 1)
        if self.skips_idle and (coming := _after(track.calls, place)) is not None:
            place = max(place, coming - rate * _LONGEST_WAIT_S)
        self.seek(place + rate * elapsed_s)
        self.playing = self.place < track.end

    def playhead(self) -> Playhead:
        track, place = self.track, self.place
        return Playhead(
            agent=track.name,
            share=track.share_of(place),
            time=track.time_at(place),
            start=track.time_at(track.start),
            end=track.time_at(track.end),
            seen=bisect_right(track.calls, place),
            total=len(track.calls),
            features=track.features,
            playing=self.playing,
            speed=self.speed,
            skips_idle=self.skips_idle,
        )


def _clock_of(track: Track) -> str | None:
    return track.name if track.first_time is None else None


def _after(places: Sequence[float], place: float) -> float | None:
    index = bisect_right(places, place)
    return places[index] if index < len(places) else None


def _before(places: Sequence[float], place: float) -> float | None:
    index = bisect_left(places, place)
    return places[index - 1] if index else None
