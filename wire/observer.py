"""Follow an agent's calls from request to record. The guard and the recorder each have one of these."""

from collections.abc import Mapping

from msgspec import structs

from collectors.model.call_record import CallRecord
from collectors.profiles.rules import Rules
from wire.conversations import Conversations, Outcome
from wire.dialects.shapes import Json
from wire.prompt import prompt_of
from wire.record import Attempt, Request, record_of


class Observer:
    def __init__(self, key: bytes, rules: Rules) -> None:
        self.conversations = Conversations(key)
        self._rules = rules

    def request(self, body: Json, headers: Mapping[str, str], now: float) -> Request | None:
        try:
            prompt = prompt_of(body)
        except RecursionError:
            return None
        if not (prompt.parts or prompt.earlier_reply):
            return None
        return Request(body, self.conversations.place(prompt, headers, now), prompt.makeup())

    def record(self, attempt: Attempt, ended_at: float) -> tuple[CallRecord, Outcome]:
        record, opening = record_of(attempt, ended_at, self._rules), attempt.tally.opening
        outcome = self.conversations.outcome_of(record.outcome, attempt.tally, ended_at)
        if attempt.request is not None:
            self.conversations.end(attempt.request.placement, outcome)
        return structs.replace(
            record, reply=self.conversations.hash_of(opening) if opening else None
        ), outcome
