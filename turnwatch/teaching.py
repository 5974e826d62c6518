"""Turn what a user says of one line into an entry of the agent's profile, and show what that would change."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import re2
from msgspec import structs

from breaker.views import Refusal
from collectors.model.events import CALLS, Event, Kind
from collectors.model.lesson import Figure, Lesson, Meaning, Preview
from collectors.model.profile import ProfileEntry, Role
from collectors.model.spec import AgentSpec
from collectors.model.text import mask_secrets
from collectors.parse import fields as loose
from collectors.parse.envelopes import envelope_for
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix
from collectors.profiles.entries import Voter
from collectors.profiles.names import is_quoted
from collectors.profiles.record import Record, record_of_line, template_of
from turnwatch.config import editing
from turnwatch.config.document import Document
from turnwatch.config.save import save_edit, with_agent
from turnwatch.registry import AgentRegistry

_NUMBER = re.compile(r"(?<![\d.,:])\d+(?:,\d{3})*(?:\.\d+)?k?(?![\d:])")
_FRACTION = re.compile(r"\d+\.\d+")
_VARYING = re.compile(r"\S*\d\S*")
_LEAD_CHARS = 60
_PREVIEWED_BYTES = 2 << 20
_ROLES = {
    Meaning.GOOD_CALL: Role.CALL,
    Meaning.FAILURE: Role.ERROR,
    Meaning.RESET: Role.RESET,
    Meaning.NOT_OURS: Role.NOISE,
}


def figures_in(line: str) -> list[Figure]:
    """The numbers that may be the prompt's size: named ones where the line has any."""
    record = _record_of(line)
    fields = record.fields if record.fields is not None else loose.parse(record.text, is_quoted)[0]
    named = [Figure(f"{name} = {value}", name=name) for name, value in _whole_numbers(fields)]
    if record.fields is not None:
        return named
    placed = _NUMBER.finditer(record.text)
    bare = (
        one
        for one in placed
        if not _FRACTION.fullmatch(one[0])
        and not any(figure.label.endswith(f"= {one[0]}") for figure in named)
    )
    return named + [
        Figure(record.text[max(one.start() - 20, 0) : one.end() + 12].strip(), span=one.span(), value=one[0])
        for one in bare
    ]


def preview(registry: AgentRegistry, spec: AgentSpec, lesson: Lesson) -> Preview:
    taught = structs.replace(spec, profile=_profile_with(registry, spec, lesson))
    before, after = (_read(registry, one) for one in (spec, taught))
    counts: list[Counter[Kind]] = [
        Counter(one.kind for one in events if not one.is_guess and one.kind is not Kind.CONTEXT_SAMPLE)
        for events in (before, after)
    ]
    failed = {_place(one) for one in before if one.has_failed}
    whitewashed = sum(one.kind is Kind.OK and _place(one) in failed for one in after)
    hidden = max(
        sum(one.has_failed for one in before) - sum(one.has_failed for one in after) - whitewashed, 0
    )
    sizes = [
        next(
            (one.prompt_tokens for one in reversed(events) if one.prompt_tokens and not one.has_failed), None
        )
        for events in (before, after)
    ]
    return Preview(
        template_of(_record_of(lesson.line)),
        dict(counts[0]),
        dict(counts[1]),
        (sizes[0], sizes[1]),
        whitewashed,
        hidden,
    )


def teach(registry: AgentRegistry, spec: AgentSpec, lesson: Lesson, *, approve: bool) -> Path:
    entry = _profile_with(registry, spec, lesson)[0]
    table: dict[str, Any] = {
        name: getattr(entry, name) for name in ("template", "pattern", "role", "kind", "slots")
    }
    table = {name: value if isinstance(value, dict) else str(value) for name, value in table.items() if value}

    def edit(document: Document) -> Document:
        text = with_agent(document, spec)
        return document.with_text(
            editing.set_profile_entry(text, spec.name, table, template_of(_record_of(lesson.line)))
        )

    return save_edit(registry.config, edit, approve=approve)


def _profile_with(registry: AgentRegistry, spec: AgentSpec, lesson: Lesson) -> tuple[ProfileEntry, ...]:
    """The new entry comes first, in place of any for the same template."""
    record = _record_of(lesson.line)
    template = template_of(record)
    if not any(map(str.isalpha, template)) or mask_secrets(template) != template:
        raise Refusal("This line begins with no words by which its like could be known. Pick another.")
    old = next((one for one in spec.profile if one.template == template), None)
    if lesson.figure is None:
        role = _ROLES[lesson.meaning]
        entry = ProfileEntry(
            role, "own.0", template, kind=lesson.kind, slots=old.slots if old and role is Role.CALL else {}
        )
    else:
        now = Voter(registry.config.rules, spec.profile).vote(record).role
        role = now if now in (Role.CALL, Role.REPLY, Role.ERROR) else Role.SIZE
        entry = _sizing(record, lesson.figure, role, old)
    return (entry, *(one for one in spec.profile if one is not old))


def _sizing(record: Record, figure: Figure, role: Role, old: ProfileEntry | None) -> ProfileEntry:
    kind = old.kind if old else None
    if figure.name is not None:
        return ProfileEntry(
            role, "own.0", template_of(record), kind=kind, slots={figure.name: "prompt_tokens"}
        )
    lead = record.text[: figure.span[0]]
    glued = re.search(r"\S*$", lead)
    words, prefix = lead[: glued.start() if glued else None][-_LEAD_CHARS:], glued[0] if glued else ""
    following = re.match(r"\s*[^\d\s]*", record.text[figure.span[1] :])
    before = r"\S+".join(map(_literal, _VARYING.split(words))) + r"\d+".join(
        map(_literal, re.split(r"\d+", prefix))
    )
    pattern = rf"{before}(?P<prompt_tokens>\d[\d,]*(?:\.\d+)?k?){_literal(following[0] if following else '')}"
    return ProfileEntry(role, "own.0", pattern=pattern.strip(), kind=kind)


def _literal(text: str) -> str:
    escaped: str = re2.escape(text)
    return escaped.replace("\\ ", " ")


def _whole_numbers(fields: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _whole_numbers(value)
        elif type(value) is int:
            yield name, value


def _record_of(line: str) -> Record:
    data = f"{line}\n".encode(errors="replace")
    inner = next((lines.data for lines in envelope_for(data).open(data, 1).values()), data)
    stamp, text = split_own_stamp(
        split_supervisor_prefix(inner.decode(errors="replace").rstrip("\n"))[1].strip()
    )
    return record_of_line(text, is_stamped=stamp is not None)


def _read(registry: AgentRegistry, spec: AgentSpec) -> list[Event]:
    events: list[Event] = []
    with closing(registry.monitor(spec, events.extend)) as monitor:
        if monitor.is_far_behind():
            monitor.skip_to_end(_PREVIEWED_BYTES, ())
        while monitor.catch_up(to_end=True):
            pass
        return events + monitor.recent_events()


def _place(event: Event) -> object:
    return (
        next(((one.path, one.line, one.row, one.text) for one in event.evidence), None)
        if event.kind in CALLS
        else None
    )
