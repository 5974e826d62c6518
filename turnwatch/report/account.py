"""Everything that the report tells of one agent."""

from msgspec import Struct

from breaker.views import Action
from collectors.handover.ledger import Handover
from collectors.handover.stakes import Stakes
from collectors.snapshot import AgentView
from turnwatch.report.digest import Digest


class Account(Struct, frozen=True):
    view: AgentView
    digest: Digest
    handovers: list[Handover]
    losses: list[Action]
    stakes: Stakes | None  # None in a report that ends in the past
