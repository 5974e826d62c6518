"""What was said in one transcript, gathered beside its observations when whole turns are asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from msgspec import structs

from collectors.correlate.classify import classify, to_event
from collectors.model.events import Proof
from collectors.model.observation import Draft
from collectors.model.turn import Attempt, ToolUse, Turn


@dataclass
class _Said:
    call: Draft  # held so that its `id` stays its own
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    tools: dict[str, tuple[str, str]] = field(default_factory=dict)
    error: str | None = None


class Script:
    def __init__(self) -> None:
        self._prompts: dict[int, str] = {}
        self._said: dict[int, _Said] = {}
        self._results: dict[str, str] = {}

    def prompt(self, turn: int, text: str) -> None:
        self._prompts[turn] = text

    def say(self, call: Draft, *, text: str = "", reasoning: str = "", error: str | None = None) -> None:
        said = self._of(call)
        said.texts += [text] if text and text not in said.texts else []
        said.thoughts += [reasoning] if reasoning and reasoning not in said.thoughts else []
        said.error = error or said.error

    def tool(self, call: Draft, tool_id: str, name: str, arguments: str) -> None:
        self._of(call).tools[tool_id] = (name, arguments)

    def result(self, tool_id: str, text: str) -> None:
        self._results[tool_id] = text

    def turns(self, observations: Sequence[Draft]) -> Iterator[Turn]:
        calls = (one for one in observations if one.is_call)
        for (session, number), group in groupby(calls, key=lambda call: (call.session, call.turn or 0)):
            yield Turn(number, tuple(map(self._attempt, group)), self._prompts.get(number), session)

    def _of(self, call: Draft) -> _Said:
        return self._said.setdefault(id(call), _Said(call))

    def _attempt(self, call: Draft) -> Attempt:
        said = self._of(call)
        return Attempt(
            to_event(structs.replace(call, proof=Proof.OBSERVED), classify(call), call.time),
            text="\n".join(said.texts),
            reasoning="\n".join(said.thoughts) or None,
            tools=tuple(ToolUse(*tool, self._results.get(key)) for key, tool in said.tools.items()),
            error=said.error,
        )
