"""The latest calls of one source, to which a later record may still add."""

from msgspec import Struct

from collectors.model.observation import Observation, Timing
from collectors.profiles.profile import Piece

NEAR_RECORDS = 5
SAME_MOMENT_S = 0.2
_TOGETHER_S = 2.0


class OpenCall(Struct, frozen=True, gc=False, rename={"observation": "sighting"}):
    """An observation that a later record may add to."""

    observation: Observation
    aspects: frozenset[str]  # its templates, and which of an ending, a text and token counts it has
    before_reset: "OpenCall | None" = None  # only in checkpoints of format 1
    position: int = 0  # of its last record
    traceback: int | None = None
    in_run: bool = False
    awaits: bool = False  # only its HTTP status is known


class Assembly(Struct, frozen=True):
    calls: tuple[OpenCall, ...] = ()
    requested_at: int = -1  # the position of the last request
    is_asking: bool = False  # that request was to a model, and nothing has answered it
    ahead: Observation | None = None  # what has been said of the call to come
    other_failure: tuple[int, int] | None = None  # the status and position of another service's last

    def observations(self) -> list[Observation]:
        return [call.observation for call in self.calls]


def seconds_apart(first: Observation, second: Observation) -> float | None:
    """None when the stamps cannot say."""
    if first.time is None or second.time is None or Timing.ARRIVAL in (first.timing, second.timing):
        return None
    return abs(second.time - first.time)


def is_adjacent(call: OpenCall, piece: Piece) -> bool:
    first, second = call.observation, piece.observation
    apart_s = None if first.time_is_floor or second.time_is_floor else seconds_apart(first, second)
    return piece.position - call.position <= NEAR_RECORDS if apart_s is None else apart_s <= _TOGETHER_S
