"""One of turnwatch's own resets, by its number."""

from pathlib import Path

from msgspec import Struct

from breaker.reset.archive import number_of
from collectors.model.text import one_line
from turnwatch.batch import idle_circuit
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError


class OwnReset(Struct, frozen=True):
    number: int
    time: float
    until: float  # the same moment on the clock of the agent's files
    reason: str
    archive: Path | None


def own_resets(agent: AgentConfig) -> list[OwnReset]:
    """Those that may have cleared the context, oldest first."""
    circuit = idle_circuit(agent)
    cleared = {one.job: (one.time, one.cleared) for one in circuit.logged() if one.job and one.cleared}
    return [
        OwnReset(number_of(job) or 0, time, what.time, what.reason, circuit.archive_of(job))
        for job, (time, what) in cleared.items()
    ]


def own_reset(agent: AgentConfig, number: int) -> OwnReset:
    resets = own_resets(agent)
    if found := next((one for one in resets if one.number == number), None):
        return found
    latest = f"The latest is number {resets[-1].number}." if resets else "It has made none."
    raise UserError(
        f"turnwatch has no reset number {number} of {one_line(agent.spec.name)} on record. {latest}"
    )
