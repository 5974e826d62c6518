"""One transcript's lines in, observations out. Each harness has its own `Reader`."""

import io
import zlib
from collections import Counter

from msgspec import Struct

from collectors.harnesses.transcripts.records import mended
from collectors.harnesses.transcripts.script import Script
from collectors.model.events import Evidence, Kind
from collectors.model.makeup import PROMPT, Item, result_of
from collectors.model.observation import MAX_EVIDENCE, Draft, Timing
from collectors.model.text import one_line
from collectors.model.views import Activity
from collectors.profiles.rules import Rules
from collectors.profiles.wording import Wording, kind_of_status

_MAX_UNKNOWN_TYPES = 50
_COMPARED_BYTES = 1024  # at each end of a result
_LONGEST_CALL_S = 1800.0
_UNDECODABLE = (ValueError, RecursionError)  # msgspec's errors are ValueErrors


class Page:
    """Where a reader is, and where it puts what it finds."""

    def __init__(self, path: str, rules: Rules, script: Script | None = None) -> None:
        self.path, self.rules = path, rules
        self.script = script  # there is one only while whole turns are wanted
        self.line = 0
        self.found: list[Draft] = []
        self.unknown: Counter[str] = Counter()
        self.damaged: list[int] = []

    def skip(self, record_type: str) -> None:
        self.unknown[one_line(record_type, 40) if len(self.unknown) < _MAX_UNKNOWN_TYPES else "others"] += 1

    def cite(self, observation: Draft, facts: str) -> None:
        """Add this line to the evidence. `facts` is stored, so it holds nothing of the conversation."""
        if len(observation.evidence) < MAX_EVIDENCE:
            observation.evidence += (Evidence(self.path, facts, self.line),)

    def read_error(self, call: Draft, words: str, status: int | None = None) -> None:
        """Let the rules say what an error's words mean; failing that, its status."""
        Wording(words, self.rules).read_into(call, about_model=True, about_other=False)
        status = status if status in range(100, 600) else None
        call.status, call.gauge = status or call.status, None
        if status and status >= 400 and (call.reported_kind is None or call.is_weak):
            call.reported_kind, call.is_weak = kind_of_status(status), True
        if call.reported_kind is None or not call.is_call:
            call.reported_kind, call.is_weak = Kind.UNKNOWN, True
        if self.script is not None:
            self.script.say(call, error=words)


class Reader(Struct):
    """Its fields are saved in the history, so they hold nothing of the conversation.

    An observation is shown once `put` has it, so put a call only when it cannot turn out to be in flight. The
    one in `call` may still be changed after that. Of observations with one `call_id`, in any transcripts of
    the agent, only the first counts.
    """

    session: str
    subagent: bool = False
    turn: int = 0
    time: float | None = None  # of the latest record that was read
    call: Draft | None = None
    doing: Activity | None = None
    tool_sum: int = 0  # of the tools that `call` asked for, and of their results so far
    tool_results: int = 0
    tool_ids: tuple[str, ...] = ()  # in the order of `call.tool_names`
    asked_at: float | None = None  # when the model was last given something, if it has yet to answer
    prompt_bytes: int = 0  # of what the user has said since the last call

    def take(self, line: bytes, page: Page) -> None:
        """Read one record. Raises ValueError, having changed nothing, if it does not decode."""
        raise NotImplementedError

    def rest(self, page: Page) -> None:
        """Nothing has been written for a moment: put a call that was held in case a correction followed."""

    def feed(self, lines: bytes, first_line: int, page: Page) -> None:
        take = self.take
        # Several times as quick as `split`, on long lines.
        for page.line, line in enumerate(io.BytesIO(lines), first_line):
            try:
                take(line, page)
            except _UNDECODABLE:
                self._salvage(line, page)

    def _salvage(self, line: bytes, page: Page) -> None:
        record, is_whole = mended(line)
        try:
            if record is not None:
                self.take(record, page)
        except _UNDECODABLE:
            is_whole = False
        if not is_whole and line.strip():
            page.damaged.append(page.line)

    def reach(self, time: float | None) -> None:
        """Time never runs back within a transcript, so that sorting by it keeps the order of the lines."""
        if time is not None and (self.time is None or time > self.time):
            self.time = time

    def observation(self, call_id: str | None, reported_kind: Kind | None = None) -> Draft:
        return Draft(
            time=self.time,
            timing=Timing.ZONED,
            turn=self.turn or None,
            call_id=call_id,
            session=self.session,
            subagent=self.subagent,
            reported_kind=reported_kind,
        )

    def put(self, observation: Draft, page: Page) -> None:
        """Harmless to repeat."""
        if observation.serial == 0:
            observation.serial = -1  # its source gives it a real one
            page.found.append(observation)
            if observation.reported_kind in (None, Kind.OK, Kind.TRUNCATED):
                observation.add(Item(PROMPT, self.prompt_bytes))
                self.prompt_bytes = 0
            if observation.is_call and self.asked_at is not None:
                if self.time is not None and 0 < self.time - self.asked_at < _LONGEST_CALL_S:
                    observation.duration_s = observation.duration_s or round(self.time - self.asked_at, 3)
                self.asked_at = None

    def begin_turn(self, page: Page, prompt: str = "") -> None:
        self.turn += 1
        self.asked_at, self.prompt_bytes = self.time, self.prompt_bytes + len(prompt)
        if page.script is not None:
            page.script.prompt(self.turn, prompt)

    def note_tool(self, call: Draft, name: str, arguments: bytes, tool_id: str = "") -> None:
        if not call.tools:
            self.tool_sum, self.tool_results, self.tool_ids, call.tool_names = 0, 0, (), ()
        name = one_line(name, 60)
        call.tool_names, self.tool_ids = (*(call.tool_names or ()), name), (*self.tool_ids, tool_id)
        call.add(Item(f"{name} call", len(arguments)))
        call.tools, call.tool_digest = (call.tools or 0) + 1, None
        self.tool_sum += zlib.crc32(arguments, zlib.crc32(name.encode()))

    def note_result(self, result: bytes | memoryview, tool_id: str = "", size: int | None = None) -> None:
        """A sum, because the results of parallel tools come in any order."""
        if self.call is not None and self.call.tools:
            self.tool_sum += zlib.crc32(
                result[:_COMPARED_BYTES], zlib.crc32(result[-_COMPARED_BYTES:], len(result))
            )
            at = self.tool_ids.index(tool_id) if tool_id and tool_id in self.tool_ids else self.tool_results
            name = next(iter((self.call.tool_names or ())[at:]), None)
            self.call.add(result_of(name, len(result) if size is None else size))
            self.tool_results += 1
            if self.tool_results == self.call.tools:
                self.call.tool_digest = f"{self.tool_sum:x}"
                self.asked_at = self.time

    def lines_of(self, document: bytes) -> bytes:
        """The records of a transcript that is one `.json` document, a line each."""
        return document
