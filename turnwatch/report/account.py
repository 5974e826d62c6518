"""Everything that the report tells of one agent."""

from msgspec import Struct

from breaker.views import Action
from collectors.handover.reset_impact import ResetImpact
from collectors.health.reset_history import Handover
from collectors.model.views import AgentView
from turnwatch.report.digest import Digest


class Account(Struct, frozen=True):
    view: AgentView
    digest: Digest
    handovers: list[Handover]
    losses: list[Action]
    reset_impact: ResetImpact | None  # None in a report that ends in the past
