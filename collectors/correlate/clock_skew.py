"""Work out a buffer's time zone from the calls that another buffer also saw.

A log stamped in local time, read on another machine, is out by whole hours against a journal in UTC. A
log whose stamps have no date takes its file's, so a copy of it is out by whole days.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from collectors.correlate.classify import classify
from collectors.model.observation import Observation, Timing
from collectors.parse.timestamps import DAY_S

_ZONE_STEP_S = 900
_LOGGED_WITHIN_S = 300.0
_SAMPLE = 200
_NEAR_S = (-2, -1, 0, 1, 2)


def zone_gap(apart_s: float, within_s: float) -> float | None:
    """The difference between two time zones that explains `apart_s`; None if none does."""
    gap_s = float(round(apart_s / _ZONE_STEP_S) * _ZONE_STEP_S)
    return gap_s if abs(apart_s - gap_s) <= within_s else None


def fingerprints(observation: Observation) -> Iterator[object]:
    """Marks that two records of one call share, and two calls rarely do."""
    if observation.call_id:
        yield observation.call_id
    if observation.prompt:
        yield observation.prompt, observation.output


def find_skew(local: Sequence[Observation], reference: Mapping[object, float]) -> float | None:
    """What to add to the times in `local`; None when they have no call in common with the reference."""
    gaps = (reference[mark] - time for mark, time in unique_times(local).items() if mark in reference)
    votes = Counter(skew for gap in gaps if (skew := zone_gap(gap, _LOGGED_WITHIN_S)) is not None)
    return votes.most_common(1)[0][0] if votes else None


def unique_times(observations: Sequence[Observation]) -> dict[object, float]:
    times: dict[object, float] = {}
    repeated = set()
    for observation in observations[:_SAMPLE]:
        if observation.time is not None and observation.timing is not Timing.ARRIVAL:
            for mark in fingerprints(observation):
                if times.setdefault(mark, observation.time) != observation.time:
                    repeated.add(mark)
    return {mark: time for mark, time in times.items() if mark not in repeated}


def find_days(dateless: Sequence[Observation], dated: Sequence[Observation]) -> float | None:
    """What to add to `dateless` so that most of its calls meet a call of their kind at their time of day."""
    calls = [(one.time, classify(one)) for one in dateless[:_SAMPLE] if one.time and one.is_call]
    by_second: defaultdict[int, list[Observation]] = defaultdict(list)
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


def agrees_with_now(stamp: float, now: float, within_s: float = 600.0) -> bool:
    """Whether a line with this stamp may have been written just now, in any time zone."""
    ahead_s = stamp - now
    return abs(ahead_s) < within_s or (
        abs(ahead_s) < 27 * 3600 and zone_gap(ahead_s, within_s=10) is not None
    )
