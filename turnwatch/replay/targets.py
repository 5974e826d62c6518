"""Where to put the playhead: at a time or a turn that was typed, or where there is most to see."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import inf

from breaker.views import Refusal
from collectors.model.events import Event, Kind
from collectors.model.phrases import clock
from collectors.model.text import one_line
from turnwatch.moments import is_time_of_day, parse_moment
from turnwatch.replay.track import Track

Target = tuple[Track, float]
FORMS = "17:58, '2026-03-10 17:58', 2h (before the end) or a turn, like 84"
_TURN = re.compile(r"(?:turn\s*|#)?([0-9]{1,18})", re.IGNORECASE)
_DAYS_SEARCHED = 3660
_NEAR_S = 120.0


def opening(tracks: Sequence[Track]) -> Target:
    """The latest incident, reset or trip of any agent; else the end of the newest recording."""
    marked = [(track, track.landmarks[-1]) for track in tracks if track.landmarks]
    return _latest(marked or [(track, track.end) for track in tracks])


def place_of(event: Event | None, track: Track) -> float:
    """That of an event on the live screen; without one, where there is most to see."""
    if event is not None and event in track.events:
        return track.places[track.events.index(event)]
    return opening([track])[1]


def check_form(text: str) -> None:
    """Raises `Refusal` for what no recording could hold, so that nobody waits for a long read first."""
    if not _TURN.fullmatch(text.strip()):
        _period(text, datetime.now().timestamp())


def find(text: str, tracks: Sequence[Track]) -> Target:
    """Raises `Refusal`."""
    text = text.strip()
    turn = _TURN.fullmatch(text)
    return _of_turn(int(turn[1]), tracks) if turn else _of_time(text, tracks)


def _latest(targets: Sequence[Target]) -> Target:
    return max(targets, key=lambda target: target[0].time_at(target[1]) or -inf)


def _of_turn(number: int, tracks: Sequence[Track]) -> Target:
    """Its last event. Where the numbers began again, the latest turn that has this one."""
    found = []
    for track in tracks:
        indexes = (
            index
            for index in reversed(range(len(track.events)))
            if track.events[index].turn == number and track.events[index].kind is not Kind.CONTEXT_SAMPLE
        )
        if (index := next(indexes, None)) is not None:
            found.append((track, track.places[index]))
    if found:
        return _latest(found)
    numbers = [event.turn for track in tracks for event in track.events if event.turn is not None]
    if not numbers:
        raise Refusal("This recording does not number its turns. Give a time, or step through its calls.")
    raise Refusal(f"There is no turn {number}. The recording has turns {min(numbers)} to {max(numbers)}.")


def _of_time(text: str, tracks: Sequence[Track]) -> Target:
    """A landmark within the minute (or second, or day) that was named, or near that minute; else its end."""
    check_form(text)
    timed = [track for track in tracks if track.first_time is not None]
    if not timed:
        raise Refusal("This recording has no times. Give a turn, or step through its calls.")
    start, end = min(track.first_time or 0 for track in timed), max(track.end for track in timed)
    periods = list(_periods(text, start, end))
    for first, last in periods:
        marked = [(track, place) for track in timed if (place := track.landmark_in(first, last)) is not None]
        if marked:
            return _latest(marked)
    for first, last in periods:
        # People round to the minute. A second, a day or a duration means what it says.
        if round(last - first) == 60 and (near := _nearest_landmark(timed, first, last)):
            return near
    for first, last in periods:
        if holding := [track for track in timed if (track.first_time or 0) <= last and first <= track.end]:
            track = max(holding, key=lambda track: track.landmark_in(-inf, last) or -inf)
            return track, min(last, track.end)
    span = f"{clock(start, 0)} to {clock(end, start)}"
    raise Refusal(f"Nothing was recorded at {one_line(text, 40)}. The recording runs from {span}.")


def _nearest_landmark(tracks: Sequence[Track], first: float, last: float) -> Target | None:
    near = [
        (track, place) for track in tracks for place in track.landmarks_in(first - _NEAR_S, last + _NEAR_S)
    ]
    return min(near, key=lambda target: abs(target[1] - (first + last) / 2), default=None)


def _periods(text: str, start: float, end: float) -> Iterator[tuple[float, float]]:
    """A bare time of day may be that of any day of the recording: the latest first."""
    if not is_time_of_day(text):
        yield _period(text, end)
        return
    for days in range(min(int((end - start) // 86_400) + 2, _DAYS_SEARCHED)):
        yield _period(text, (datetime.fromtimestamp(end) - timedelta(days=days)).timestamp())


def _period(text: str, until: float) -> tuple[float, float]:
    try:
        return parse_moment(text, until), parse_moment(text, until, to_its_end=True)
    except ValueError:
        raise Refusal(f"{one_line(text, 40)!r} is not a time or a turn. Write it like {FORMS}.") from None
