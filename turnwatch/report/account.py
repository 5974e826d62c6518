"""Everything that the report tells of one agent."""

from msgspec import Struct

from breaker.actions import LoggedAction
from breaker.alerts.sent import Sent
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
    actions: list[LoggedAction] = []  # what turnwatch and the user did in the span
    alerts: list[Sent] = []
    needs: list[str] = []  # what a person has to see to now, besides the verdict
