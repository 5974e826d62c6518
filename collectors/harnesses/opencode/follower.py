"""opencode's messages as calls, and the failed requests that only its log has.

A message is inserted when its call starts and is updated in place. Until it is marked completed it looks
like an empty reply, so only the requests that it has already left behind are judged.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from collectors.harnesses.databases.cursor import moment
from collectors.harnesses.databases.follower import Follower, Line, Step
from collectors.harnesses.dialogue import Dialogue, dollars, facts_of, read_failure, tokens
from collectors.harnesses.opencode.messages import PART_TYPES, Error, Message, Request, Stored, decoded
from collectors.harnesses.opencode.stores import Database, Files
from collectors.harnesses.opencode.window import Windows, windows_for
from collectors.harnesses.transcripts.reader import Page
from collectors.harnesses.transcripts.records import moment_of
from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.text import one_line
from collectors.model.views import Activity
from collectors.profiles.rules import Rules

_FIELD = re.compile(r'([\w.]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
_LONGEST_LINE = 8000
# What an entry may be waiting for.
_REJECTED, _BROKEN_OFF = "row of a rejected request", "row of a broken stream"
_LAST_LINE, _BREAK_LINE = "line of a last failure", "line of a broken stream"
# The SDK gives this name to whatever fails before a reply begins; an error in the stream comes bare.
_HTTP_ERROR = "AI_APICallError: "
_TOGETHER_S = 2.0
_MAX_UNFINISHED = 100
_NAMED_ERRORS = {
    "ContextOverflowError": Kind.CONTEXT_OVERFLOW,
    "MessageAbortedError": Kind.CANCELLED,
    "MessageOutputLengthError": Kind.TRUNCATED,
    "ProviderAuthError": Kind.AUTH_ERROR,
    "ContentFilterError": Kind.REFUSED,
}


class OpencodeDialogue(Dialogue):
    message: str | None = None  # the latest from the model


class OpencodeFollower(Follower[OpencodeDialogue]):
    dialogue = OpencodeDialogue
    worth_reading = re.compile(rb' message="stream error" ')

    def __init__(self, store: Database | Files, project: Path | None, rules: Rules) -> None:
        super().__init__(store.path, rules)
        self._store, self._project = store, project
        self._windows: dict[str, Windows] = {}  # by project, for one batch

    def logs(self) -> list[Path]:
        return [self.path.parent / "log/opencode.log"] if isinstance(self._store, Database) else []

    def version(self) -> object:
        return self._store.version()

    def rows(self) -> tuple[list[Step], bool]:
        notes = self.notes
        batch = self._store.batch(self._project, notes.cursor, notes.unfinished)
        before, notes.unfinished, notes.cursor, self._windows = notes.unfinished, {}, batch.cursor, {}
        steps = [step for stored in batch.messages for step in self._steps(stored, before.get(stored.id))]
        # A process that was killed leaves its message unfinished for good.
        notes.unfinished = dict(list(notes.unfinished.items())[-_MAX_UNFINISHED:])
        return sorted(steps, key=lambda step: step.time), batch.has_more

    def lines(self, lines: list[Line]) -> list[Step]:
        steps = []
        for line in lines:
            pairs = reversed(_FIELD.findall(line.text[:_LONGEST_LINE]))
            fields = {key: quoted.replace('\\"', '"') or bare for key, quoted, bare in pairs}
            time = moment_of(fields.get("timestamp"))
            # The small model only makes up titles.
            if time and fields.get("message") == "stream error" and fields.get("small") != "true":
                steps.append(Step(time, partial(self._take_failure, line, fields, time)))
        return steps

    def _steps(self, stored: Stored, done: int | None) -> Iterator[Step]:
        """`done` is how many of its requests were judged at an earlier look; None if there was none."""
        try:
            message = decoded(stored)
        except (ValueError, RecursionError):
            if done is None and isinstance(self._store, Files):  # the file may be half written
                self.notes.unfinished[stored.id] = -1
            else:
                yield Step(0, partial(_fail, stored))
            return
        if message.created < moment(stored.session_began, 1000):
            return  # a fork's copy
        if message.info.role != "assistant":
            if message.parts:
                yield Step(message.created, partial(self._take_prompt, message))
            else:
                self.notes.unfinished[stored.id] = 0
            return
        if done is None or done < 0:
            yield Step(message.created, partial(self._begin, message))
        requests = message.requests()
        for request, retry in list(pairwise(requests))[max(done or 0, 0) :]:
            time = max(message.created, *(part.written_at for part in request.parts))
            yield Step(time, partial(self._take_request, message, request, time, retry))
        if end := message.completed:
            yield Step(end, partial(self._take_request, message, requests[-1], end, None))
        else:
            self.notes.unfinished[stored.id] = len(requests) - 1
            talk, doing = self.dialogues.get(stored.session), _activity_of(message, requests[-1])
            # A look that finds nothing new must yield nothing, or the reader would never rest.
            if talk is None or done != len(requests) - 1 or (talk.message, talk.doing) != (stored.id, doing):
                time = max([message.created, *(part.written_at for part in message.parts)])
                yield Step(time, partial(self._follow, message, doing))

    def _begin(self, message: Message) -> None:
        talk = self.dialogue_of(message.stored.session, message.stored.parent, message.created)
        talk.message = message.stored.id

    def _follow(self, message: Message, doing: Activity | None) -> None:
        talk = self.dialogues.get(message.stored.session)
        if talk is None or talk.message != message.stored.id:
            self.notes.unfinished.pop(message.stored.id, None)  # the session has gone on without it
        else:
            talk.doing = doing

    def _take_prompt(self, message: Message) -> None:
        talk = self.dialogue_of(message.stored.session, message.stored.parent, message.created)
        page = self._page(talk, message)
        if message.info.role != "user":
            page.skip(f"message from {message.info.role}")
        elif any(part.overflow for part in message.parts):
            self._blame_overflow(talk, page)
        elif any(part.type != "compaction" and not part.synthetic for part in message.parts):
            said = (part.text for part in message.parts if part.type == "text" and not part.synthetic)
            talk.prompt("\n".join(filter(None, said)), page)

    def _blame_overflow(self, talk: OpencodeDialogue, page: Page) -> None:
        """The call that overflowed has no error of its own: only the compaction after it says so."""
        for entry in self.pending.entries:
            if (call := entry.observation) is talk.call and call.finish is None and call.is_weak:
                call.reported_kind, call.is_weak, entry.is_held = Kind.CONTEXT_OVERFLOW, False, False
                page.cite(call, "type: compaction, overflow: true")

    def _take_request(self, message: Message, request: Request, time: float, retry: Request | None) -> None:
        info, ending, is_last = message.info, request.ending, retry is None
        talk = self.dialogue_of(message.stored.session, message.stored.parent, time)
        page, error = self._page(talk, message), info.error if is_last else None
        for part in request.parts:
            if part.type not in PART_TYPES:
                page.skip(part.type)
        if request.tools() and not request.has_begun and error is None:
            talk.doing = None  # the user ran a command or a subagent, and no model was asked
            return
        call = self._call_of(message, request, talk, page)
        finish = (ending and ending.reason) or (info.finish if is_last else None)
        words = None
        if error is not None or not (ending or finish):
            call.finish_absent = request.has_begun and ending is None
            words = _read_error(call, error, page) if error else None
        else:
            # Before `finish` was recorded, the end of a step was the sign of a finished reply.
            call.finish = one_line(finish, 40) if finish else "tool-calls" if call.tools else "stop"
        page.cite(call, facts_of(call, finish, words))
        if call.is_summary and call.finish == "stop" and call.text:
            call.reported_kind, call.is_summary = Kind.COMPACTION, False
        talk.doing = None if is_last else Activity.CALLING
        if call.finish is not None:
            self.pending.add(call)
        elif retry is not None:
            self._add_break(call, until=retry.parts[0].written_at)
        else:
            self._add_last_failure(call, message, request)

    def _call_of(self, message: Message, request: Request, talk: OpencodeDialogue, page: Page) -> Draft:
        info, call, ending = message.info, talk.observation(None), request.ending
        call.is_summary, call.model = info.summary is True, info.model and one_line(info.model)
        if ending is not None:
            counts = ending.tokens or info.tokens
            call.output, call.reasoning = tokens(counts.output, counts.reasoning), tokens(counts.reasoning)
            if not call.is_summary:  # its prompt is not the session's context
                call.prompt = tokens(counts.input, counts.cache.read, counts.cache.write)
                call.cached = (tokens(counts.cache.read) or 0) if call.prompt else None
            call.cost_usd = dollars(info.cost)
        directory = message.stored.directory
        if directory not in self._windows:
            self._windows[directory] = windows_for(self.path.parent, Path(directory))
        call.window = self._windows[directory].get((info.provider, info.model))
        tools = request.tools()
        talk.reply(
            call, page, request.words("text") or "", request.words("reasoning"), [tool for tool, _ in tools]
        )
        for tool, result in tools:
            if result is not None:
                talk.result(tool.id, result, page)
        return call

    def _add_break(self, call: Draft, until: float) -> None:
        """A stream that broke may have been logged, between its last part and the retry's first."""
        logged = self.pending.awaiting(_BROKEN_OFF, call.session, 0)
        if line := next((one for one in logged if (call.time or 0) <= one.time <= until), None):
            self.pending.join(line, call)
        else:
            self.pending.add(call, _BREAK_LINE).until = until

    def _add_last_failure(self, call: Draft, message: Message, request: Request) -> None:
        time = call.time or 0
        logged = [
            entry
            for record in (_REJECTED, _BROKEN_OFF)
            for entry in self.pending.awaiting(record, call.session, 0)
            if max(message.created, time - _TOGETHER_S) <= entry.time <= time
        ]
        is_unexplained = call.reported_kind is None and not request.has_begun
        if is_unexplained:
            call.reported_kind, call.is_weak = Kind.UNKNOWN, True
        if (
            call.reported_kind is Kind.CANCELLED
        ):  # while it waited to retry, perhaps: the line is of another request
            self.pending.add(call)
        elif logged:
            self.pending.join(max(logged, key=lambda entry: entry.time), call)
        else:
            self.pending.add(call, _LAST_LINE, is_held=is_unexplained).until = time

    def _take_failure(self, line: Line, fields: dict[str, str], time: float) -> None:
        name = fields.get("session.id", "")
        if name not in self.dialogues:
            return  # another project's, or a session that has been deleted
        talk = self.dialogue_of(name, None, time)
        call, page = talk.observation(None), self.line_page(talk, line)
        error = fields.get("error.error") or fields.get("error", "")
        is_rejected = error.startswith(_HTTP_ERROR)
        call.is_summary = fields.get("agent") == "compaction"
        page.cite(call, f"stream error: {read_failure(call, error.removeprefix(_HTTP_ERROR), page)}")
        if call.reported_kind is Kind.NETWORK_ERROR and not is_rejected:
            call.reported_kind = Kind.PREMATURE_END
        # The log is written a moment late, so the row may be there already.
        stored = [
            one
            for one in self.pending.awaiting(_LAST_LINE, talk.session, time)
            if one.time - time <= _TOGETHER_S
        ]
        if not is_rejected:
            stored += [
                one for one in self.pending.awaiting(_BREAK_LINE, talk.session, time) if one.time <= time
            ]
        if stored:
            self.pending.add_to(stored[0], call)
        elif is_rejected:
            self.pending.add(call, _REJECTED)
        else:  # words that no rule knows may yet be explained by the row
            self.pending.add(call, _BROKEN_OFF, is_held=call.reported_kind is Kind.UNKNOWN)

    def _page(self, talk: OpencodeDialogue, message: Message) -> Page:
        return self.row_page(talk, "message", message.stored.id)


def _activity_of(message: Message, request: Request) -> Activity | None:
    if request.tools():
        return None
    return Activity.COMPACTING if message.info.summary is True else Activity.CALLING


def _read_error(call: Draft, error: Error, page: Page) -> str:
    window, call.window = call.window, None
    status = error.data.status_code
    words = read_failure(
        call, error.data.message or error.name, page, status if status and 0 < status < 1000 else None
    )
    if error.name in _NAMED_ERRORS:
        call.reported_kind, call.is_weak = _NAMED_ERRORS[error.name], False
    call.window = call.window or window
    return f"{one_line(error.name, 40)}: {words}"


def _fail(stored: Stored) -> None:
    raise ValueError(f"message {stored.id} is damaged")
