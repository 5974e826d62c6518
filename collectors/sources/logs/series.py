"""Find the calls that follow a record in the same statement, with nothing else to note among them."""

from collections.abc import Sequence
from functools import lru_cache

from collectors.model.events import OK, Proof
from collectors.model.observation import is_surely_productive
from collectors.model.profile import Role
from collectors.profiles.layouts import Layout
from collectors.sources.logs.lookup import LookedUp

DROP_SHARE = 0.5  # a prompt that falls below this share of the last one has been cut or reset


def series_after(
    results: Sequence[LookedUp | None], leader: int, latest_time: float
) -> tuple[list[int], int]:
    """Their places in `results`, and the place of the first record that has to be read by itself."""
    first = results[leader]
    if first is None or (template := _template_of_whole_call(first.layout)) is None:
        return [], leader + 1
    places: list[int] = []
    half = (first.facts.prompt or 0) * DROP_SHARE
    for at in range(leader + 1, len(results)):
        if (one := results[at]) is None:
            return places, at
        layout, call = one.layout, one.facts
        if _template_of_whole_call(layout) != template:
            if layout.vote.says_nothing:
                continue
            return places, at
        if call.time is None or call.time <= latest_time or (call.prompt or 0) < half:
            return places, at
        places.append(at)
        latest_time, half = call.time, (call.prompt or 0) * DROP_SHARE
    return places, len(results)


@lru_cache(maxsize=256)
def _template_of_whole_call(layout: Layout) -> str | None:
    """Such a call means the same wherever it stands. Its own stamp shows that it is no quotation."""
    vote, call = layout.vote, layout.vote.facts
    is_whole = vote.role is Role.CALL and call.reported_kind in (None, OK) and call.prompt is not None
    is_sure = call.proof is not Proof.GUESSED and not (vote.needs_request or call.time_is_floor)
    is_apart = call.subagent or call.on_wire or call.status_only
    # Such calls change their template's meaning.
    is_in_doubt = call.finish_absent and is_surely_productive(call)
    return vote.template if is_whole and is_sure and not (is_apart or is_in_doubt) else None
