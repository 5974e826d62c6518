"""Hermes's rows and log lines as calls. Neither file is enough alone.

The log has the token counts and every failure, but no line for a reply that hit the output limit. The
database has the replies, but none that was blank. A call's line is always written before its row.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from collectors.harnesses.databases.cursor import moment
from collectors.harnesses.databases.follower import Follower, Line, Step
from collectors.harnesses.databases.pending_events import PendingEvent
from collectors.harnesses.dialogue import Dialogue, digest_of, read_failure, tokens
from collectors.harnesses.hermes import LOG
from collectors.harnesses.hermes.database import Message, Session, next_batch, sessions_named, skew_of
from collectors.harnesses.hermes.lines import WORTH_READING, Says, Statement, statement_of
from collectors.harnesses.hermes.window import window_of
from collectors.harnesses.transcripts.reader import Page
from collectors.model.events import FAILED, Kind, ResetCause
from collectors.model.observation import Draft
from collectors.model.text import one_line
from collectors.model.views import Activity
from collectors.parse.timestamps import Zone
from collectors.profiles.rules import Rules
from collectors.sources.sqlite import look

# What an entry may be waiting for.
_REPLY, _BLANK_REPLY, _PARTIAL_REPLY = "reply", "blank reply", "partial reply"
_ITS_ERROR = "its error"
_KILLED_S = 10.0  # from killing a silent connection to the error that this raises
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
_NUDGES = ("[System:", "You just executed tool calls but returned an empty response")
_OTHER_ROLES = frozenset({"system", "session_meta"})
_NOTHING = "(empty)"
_UNTAGGED = "unnamed"
_AT_ONCE_S = 2.0
_SAME_BOUNDARY_S = 900.0
_SKEW_SAMPLES = 8
_LOOKED_BACK = 8
_OPENING_TOKENS = 8  # Anthropic opens a stream with a token or a few, and gives the real count at its end
_OUTCOMES = {Says.PARTIAL: Kind.PREMATURE_END, Says.REFUSED: Kind.REFUSED, Says.INTERRUPTED: Kind.CANCELLED}
_DOING = {
    Says.TURN_BEGAN: Activity.CALLING,
    Says.GOES_ON: Activity.CALLING,
    Says.DROPPED: Activity.CALLING,
    Says.COMPACTING: Activity.COMPACTING,
}


class HermesDialogue(Dialogue):
    has_usage: bool | None = None  # False for a provider that sends none, whose calls have no line
    first_row_at: float = 0.0
    last_reply: tuple[float, str] = (0.0, "")  # its time and digest
    last_prompt_at: float = 0.0
    summarised_at: float = 0.0
    counted: int | None = None  # the serial of a usage line that nothing has followed yet


class HermesFollower(Follower[HermesDialogue]):
    dialogue = HermesDialogue
    worth_reading = WORTH_READING

    def __init__(self, path: Path, rules: Rules, zone: Zone) -> None:
        super().__init__(path, rules)
        self._zone = zone

    def logs(self) -> list[Path]:
        return [self.path.parent / LOG]  # errors.log only repeats it

    def rows(self) -> tuple[list[Step], bool]:
        notes = self.notes
        batch = look(self.path, lambda connection: next_batch(connection, notes.cursor, notes.resets_until))
        notes.cursor = notes.cursor.after(batch.messages, "timestamp")
        steps, reached = [], 0.0
        for row in batch.messages:
            reached = max(reached, moment(row["timestamp"]))  # a copy keeps its old time, and its new place
            steps.append(Step(reached, partial(self._take_row, row, batch.sessions)))
        for row in batch.resets:
            notes.resets_until = row["ended_at"]
            steps.append(Step(moment(row["ended_at"]), partial(self._take_reset, row)))
        return sorted(steps, key=lambda step: step.time), batch.has_more

    def lines(self, lines: list[Line]) -> list[Step]:
        said = [(one, self._zone.moments(one.wall_s)) for one in filter(None, map(statement_of, lines))]
        answers = [
            (one.session, times[0])
            for one, times in said
            if one.says is Says.TURN_ENDED and one.session and one.found["reason"].startswith("text_response")
        ][:_SKEW_SAMPLES]
        names = [one.session for one, _ in said if one.session]
        sessions, self.notes.skew_s = self.ask(
            lambda db: (sessions_named(db, names), skew_of(db, answers, self.notes.skew_s))
        ) or ({}, self.notes.skew_s)
        return [
            Step(time, partial(self._take_line, one, time, sessions))
            for one, times in said
            for time in [times[0] + self.notes.skew_s]
        ]

    def _take_line(self, said: Statement, time: float, sessions: dict[str, Session]) -> None:
        name = said.session or self.notes.latest or _UNTAGGED
        talk = self.dialogue_of(name, sessions.get(name, Session()).works_for, time)
        page, counted = self.line_page(talk, said.line), self._follow_usage(talk)
        talk.doing = _DOING.get(said.says)
        if said.says is Says.TURN_BEGAN:
            for entry in self.pending.entries:
                if entry.observation.session == talk.session and entry.awaits in (
                    _REPLY,
                    _BLANK_REPLY,
                    _PARTIAL_REPLY,
                ):
                    entry.until = min(entry.until, time)
        elif said.says is Says.USAGE:
            self._take_usage(said, talk, page)
        elif said.says is Says.BLANK:
            self._take_blank(said, talk, page, counted)
        elif said.says in (Says.FAILED, Says.DROPPED):
            self._take_failure(said, talk, page)
        elif said.says is Says.REJECTED and not self._has_just(talk.session, time, FAILED | {Kind.UNKNOWN}):
            call = talk.observation(None)  # older versions log a rejection only here
            page.cite(call, f"Non-retryable client error: {read_failure(call, said.found['words'], page)}")
            self.pending.add(call)
        elif said.says is Says.STALE:
            call = talk.observation(None, Kind.NETWORK_ERROR)
            page.cite(call, one_line(said.found[0]))
            self.pending.add(call, _ITS_ERROR).until = time + _KILLED_S
            talk.doing = Activity.CALLING
        elif said.says is Says.TIDIED:
            self._take_tidying(said, talk, page)
        elif said.says in _OUTCOMES:
            call = talk.observation(None, _OUTCOMES[said.says])
            page.cite(call, one_line(said.found[0]))
            self.pending.add(call, _PARTIAL_REPLY if said.says is Says.PARTIAL else None)
        elif said.says is Says.COMPACTED:
            self._add_boundary(talk.observation(None, Kind.COMPACTION), page, said.found[0], "line")
        elif said.says is Says.GAVE_UP:
            reset = talk.observation(None, Kind.CONTEXT_RESET)
            self._add_boundary(reset, page, said.found[0], "line").cause = ResetCause.FULL

    def _has_just(self, session: str | None, time: float, kinds: Collection[Kind]) -> Draft | None:
        entries = (one for one in self.pending.entries[-_LOOKED_BACK:] if abs(time - one.time) <= _AT_ONCE_S)
        alike = (one.observation for one in entries if one.observation.reported_kind in kinds)
        return next((one for one in alike if session in (None, one.session)), None)

    def _take_tidying(self, said: Statement, talk: HermesDialogue, page: Page) -> None:
        """The gateway's own compaction, of which the agent may have told already."""
        compaction = self._has_just(None, talk.time or 0, {Kind.COMPACTION}) or self._add_boundary(
            talk.observation(None, Kind.COMPACTION), page, said.found[0], "line"
        )
        before, after = (said.found[name].replace(",", "") for name in ("before", "after"))
        compaction.gauge, compaction.tokens_after = int(before or 0) or None, int(after or 0) or None

    def _follow_usage(self, talk: HermesDialogue) -> PendingEvent | None:
        """The session's last usage line, if this is the first thing to follow it. It need wait no more."""
        serial, talk.counted = talk.counted, None
        entries = reversed(self.pending.entries) if serial else ()
        entry = next((one for one in entries if one.observation.serial == serial), None)
        if entry is not None:
            entry.is_held = False
        return entry

    def _take_usage(self, said: Statement, talk: HermesDialogue, page: Page) -> None:
        call = talk.observation(None)
        call.prompt, call.output = tokens(int(said.found["prompt"])), int(said.found["output"])
        self._name_model(call, said.found["model"])
        page.cite(call, one_line(said.found[0]))
        # It reads like a success, and the next line may say that the reply was blank.
        self.pending.add(call, _REPLY, is_held=True)
        talk.has_usage, talk.counted = True, call.serial

    def _take_blank(
        self, said: Statement, talk: HermesDialogue, page: Page, counted: PendingEvent | None
    ) -> None:
        """The notice's wording depends on how often Hermes has retried, and not on what came back."""
        entry = counted or self.pending.add(talk.observation(None))
        call, entry.awaits = entry.observation, _BLANK_REPLY
        call.text = call.tools = 0
        if counted is None and talk.has_usage is False:
            call.reported_kind = Kind.REASONING_ONLY if "-only" in said.found[0] else Kind.EMPTY_RESPONSE
        elif counted is None or call.output == 1 or not (call.prompt or call.output):
            call.finish_absent = True
        else:
            call.finish, call.thought = "stop", True if "-only" in said.found[0] and call.output else None
        page.cite(call, said.found[0])

    def _take_failure(self, said: Statement, talk: HermesDialogue, page: Page) -> None:
        call, found = talk.observation(None), said.found.groupdict()
        words = read_failure(call, found["words"], page)
        if call.reported_kind is Kind.UNKNOWN:  # the class of the exception may say more than its message
            call.reported_kind = None
            read_failure(call, f"{found['type']}: {found['words']}", page)
        if found.get("chunks") not in (None, "0") and call.reported_kind in (
            Kind.NETWORK_ERROR,
            Kind.UNKNOWN,
        ):
            call.reported_kind = Kind.PREMATURE_END
        self._name_model(call, found.get("model"))
        page.cite(call, f"{'Stream drop' if said.says is Says.DROPPED else 'API call failed'}: {words}")
        if killed := self.pending.awaiting(_ITS_ERROR, None, talk.time or 0):
            self.pending.join(killed[-1], call)
        else:
            self.pending.add(call)

    def _take_row(self, row: dict[str, Any], sessions: dict[str, Session]) -> None:
        message, time = msgspec.convert(row, Message), moment(row["timestamp"])
        session = sessions.get(message.session_id, Session())
        talk = self.dialogue_of(message.session_id, session.works_for, time)
        page, text = self.row_page(talk, "messages", message.place), message.text
        talk.first_row_at = talk.first_row_at or time
        if message.role == "tool":
            talk.result(message.tool_call_id or "", text, page)
        elif text.startswith(_SUMMARIES):
            if time > talk.summarised_at + _AT_ONCE_S:
                self._add_boundary(
                    talk.observation(None, Kind.COMPACTION), page, "a summary was stored", "row"
                )
            talk.summarised_at = max(time, talk.summarised_at)
        elif message.role == "user":
            # A compaction stores the prompt in hand again, with the summary's time.
            is_copy = time <= talk.last_prompt_at or abs(time - talk.summarised_at) < 0.01
            if not is_copy and not text.startswith(_NUDGES):
                doing, talk.last_prompt_at = talk.doing, time
                talk.prompt(text, page)
                talk.doing = doing  # only the log says when a turn is over
        elif message.role == "assistant":
            self._take_reply(message, session, talk, page)
        elif message.role not in _OTHER_ROLES:
            page.skip(message.role)

    def _take_reply(self, message: Message, session: Session, talk: HermesDialogue, page: Page) -> None:
        time, tools = talk.time or 0, message.tools()
        text = "" if message.content == _NOTHING else message.text
        reply = (time, digest_of(text, message.tool_calls or ""))
        if time < talk.last_reply[0] or reply == talk.last_reply:
            return  # compaction, /retry and /undo insert old replies again
        talk.last_reply = reply
        is_cut_short = message.finish_reason == "length"
        awaited = (
            [_PARTIAL_REPLY]
            if is_cut_short
            else [_REPLY]
            if text.strip() or tools
            else [_BLANK_REPLY, _REPLY]
        )
        lines = (entry for record in awaited for entry in self._lines_before(record, talk))
        line = next(lines, None)
        if line is None and _is_no_call(message, session, talk):
            return
        call = talk.observation(None)
        call.finish = message.finish_reason and one_line(message.finish_reason, 40)
        doing = talk.doing
        talk.reply(call, page, text, message.reasoning or message.reasoning_content or None, tools)
        talk.doing = None if line else doing
        call.thought = call.thought or None  # older versions store no reasoning
        page.cite(
            call, f"finish_reason: {call.finish}, text: ({call.text:,} characters), tool calls: {call.tools}"
        )
        if line is not None:
            self._join(line, call, text, talk)
            return
        if is_cut_short and (answer := next(iter(self._lines_before(_REPLY, talk)), None)):
            call.time = answer.time - 0.001  # its row was stored only after the call that followed it
        if not is_cut_short:
            talk.has_usage = False
            self._name_model(call, session.model)
        self.pending.add(call)

    def _lines_before(self, record: str, talk: HermesDialogue) -> list[PendingEvent]:
        time = talk.time or 0
        return [
            one for one in self.pending.awaiting(record, talk.session, time) if one.time <= time + _AT_ONCE_S
        ]

    def _join(self, line: PendingEvent, call: Draft, text: str, talk: HermesDialogue) -> None:
        logged = line.observation
        if talk.counted == logged.serial:
            talk.counted = None
        # Hermes stores a cut stream as `stop`. Each word costs a token, so the count gives it away.
        is_uncounted = 0 < (logged.output or 0) <= _OPENING_TOKENS and len(text.split()) > (
            logged.output or 0
        )
        if logged.finish_absent or is_uncounted or line.awaits == _PARTIAL_REPLY:
            call.finish, call.finish_absent = None, True
        self.pending.join(line, call)

    def _take_reset(self, row: dict[str, Any]) -> None:
        talk = self.dialogue_of(str(row["id"]), None, moment(row["ended_at"]))
        page, talk.doing = self.row_page(talk, "sessions", row["id"]), None
        reset = self._add_boundary(
            talk.observation(None, Kind.CONTEXT_RESET), page, f"end_reason: {row['end_reason']}", "row"
        )
        reset.cause = reset.cause or ResetCause.REQUESTED

    def _add_boundary(self, event: Draft, page: Page, facts: str, record: str) -> Draft:
        """A compaction or a reset. Either file may tell first, and under the old session or the new."""
        page.cite(event, facts)
        time = event.time or 0
        for entry in reversed(self.pending.awaiting(f"{event.reported_kind} {record}", None, time)):
            # Older versions store their rows only when the turn ends.
            is_late_row = record == "row" and entry.observation.session == event.session
            if abs(time - entry.time) <= (_SAME_BOUNDARY_S if is_late_row else _AT_ONCE_S):
                (self.pending.join if record == "row" else self.pending.add_to)(entry, event)
                return entry.observation
        self.pending.add(event, f"{event.reported_kind} {'line' if record == 'row' else 'row'}")
        return event

    def _name_model(self, call: Draft, model: str | None) -> None:
        if model:
            call.model, call.window = one_line(model), call.window or window_of(self.path.parent, model)


def _is_no_call(message: Message, session: Session, talk: HermesDialogue) -> bool:
    """Of a reply that has no line: whether it was copied from a parent session, or sent by the gateway."""
    time = talk.time or 0
    if session.is_sequel and (time < session.started_at or time - talk.first_row_at < _AT_ONCE_S):
        return True
    return message.finish_reason is None and talk.has_usage is True and not message.tool_calls
