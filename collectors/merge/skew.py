"""Work out a lane's time zone from the calls that another lane also saw.

A log stamped in local time, read on another machine, is out by whole hours against a journal in UTC.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from collectors.sighting import Sighting, Timing

_ZONE_STEP_S = 900
_SAMPLE = 200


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
