"""Work out a lane's time zone from the calls that another lane also saw.

A log stamped in local time, read on another machine, is out by whole hours against a journal in UTC. A
log whose stamps have no date takes its file's, so a copy of it is out by whole days.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from collectors.classify import classify
from collectors.reading.stamps import DAY_S
from collectors.sighting import Sighting, Timing

_ZONE_STEP_S = 900
_SAMPLE = 200
_NEAR_S = (-2, -1, 0, 1, 2)


def fingerprints(sighting: Sighting) -> Iterator[object]:
    """Marks that two records of one call share, and two calls rarely do."""
    if sighting.call_id:
        yield sighting.call_id
    if sighting.prompt:
        yield sighting.prompt, sighting.output


def find_skew(local: Sequence[Sighting], reference: Mapping[object, float]) -> float | None:
    """What to add to the times in `local`; None when they have no call in common with the reference."""
    votes: Counter[int] = Counter()
    for mark, time in unique_times(local).items():
        if mark in reference:
            apart = reference[mark] - time
            steps = round(apart / _ZONE_STEP_S)
            if abs(apart - steps * _ZONE_STEP_S) < 300:
                votes[steps] += 1
    return votes.most_common(1)[0][0] * float(_ZONE_STEP_S) if votes else None


def unique_times(sightings: Sequence[Sighting]) -> dict[object, float]:
    times: dict[object, float] = {}
    repeated = set()
    for sighting in sightings[:_SAMPLE]:
        if sighting.time is not None and sighting.timing is not Timing.ARRIVAL:
            for mark in fingerprints(sighting):
                if times.setdefault(mark, sighting.time) != sighting.time:
                    repeated.add(mark)
    return {mark: time for mark, time in times.items() if mark not in repeated}


def find_days(dateless: Sequence[Sighting], dated: Sequence[Sighting]) -> float | None:
    """What to add to `dateless` so that most of its calls meet a call of their kind at their time of day."""
    calls = [(one.time, classify(one)) for one in dateless[:_SAMPLE] if one.time and one.is_call]
    by_second: defaultdict[int, list[Sighting]] = defaultdict(list)
    for one in dated:
        if one.time is not None:
            by_second[round(one.time) % DAY_S].append(one)
    votes: Counter[int] = Counter()
    for time, kind in calls:
        near = (one for step in _NEAR_S for one in by_second.get((round(time) + step) % DAY_S, ()))
        votes.update({round(((one.time or 0) - time) / DAY_S) for one in near if classify(one) is kind})
    # An agent that a timer wakes fits many days. Then the nearest to the file's own date stands.
    days = max(votes, key=lambda days: (votes[days], -abs(days)), default=0)
    return float(days * DAY_S) if 2 * votes[days] > len(calls) else None
