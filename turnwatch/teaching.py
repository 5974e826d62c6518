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
from collectors.parse.prefixes import split_own_stamp
from collectors.parse.statements import statements_of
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
    found = list(_whole_numbers(fields, ()))
    names = Counter(path[-1] for path, _ in found)
    named = [Figure(f"{path[-1]} = {value}", path[-1]) for path, value in found if names[path[-1]] == 1]
    if record.fields is not None:
        return named + [
            Figure(f"{'.'.join(path)} = {value}", path[-1], within=".".join(path[:-1]) or None)
            for path, value in found
            if names[path[-1]] > 1
        ]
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
    record = _record_of(lesson.line)
    scope = _scope(record, lesson)
    return Preview(
        scope,
        dict(counts[0]),
        dict(counts[1]),
        (sizes[0], sizes[1]),
        whitewashed,
        hidden,
        (len(scope.split()), 0 if lesson.figure else len(record.message.split())),
    )


def teach(registry: AgentRegistry, spec: AgentSpec, lesson: Lesson, *, approve: bool) -> Path:
    *kept, entry = _profile_with(registry, spec, lesson)
    table: dict[str, Any] = {
        name: getattr(entry, name) for name in ("template", "pattern", "at", "role", "kind", "slots")
    }
    table = {name: value if isinstance(value, dict) else str(value) for name, value in table.items() if value}
    replaced = [(one.template, one.pattern) for one in spec.profile if one not in kept]

    def edit(document: Document) -> Document:
        text = with_agent(document, spec)
        return document.with_text(editing.set_profile_entry(text, spec.name, table, replaced))

    return save_edit(registry.config, edit, approve=approve)


def _profile_with(registry: AgentRegistry, spec: AgentSpec, lesson: Lesson) -> tuple[ProfileEntry, ...]:
    """The new entry comes last, and takes the place of the one that would have won over it."""
    record = _record_of(lesson.line)
    scope = _scope(record, lesson)
    if not any(map(str.isalpha, scope)) or mask_secrets(scope) != scope:
        raise Refusal("This line begins with no words by which its like could be known. Pick another.")
    vote = Voter(registry.config.rules, spec.profile).vote(record)
    # An entry with `where` has no template or pattern by which the config's own could be told from others.
    old = next((one for one in spec.profile if one == vote.entry and not one.where), None)
    if lesson.figure is not None:
        role = vote.role if vote.role in (Role.CALL, Role.REPLY, Role.ERROR) else Role.SIZE
        entry = _sizing(record, lesson.figure, role, old)
    elif lesson.words is not None:
        words = (r"\S+" if word == "#" else _literal(word) for word in scope.split())
        pattern = "^" + r"\s+".join(words) + r"(?:\s|$)"
        entry = ProfileEntry(_ROLES[lesson.meaning], "own.0", pattern=pattern, kind=lesson.kind)
    else:  # what was taught of its size stays
        entry = structs.replace(
            old or ProfileEntry(Role.NOISE, "own.0", scope), role=_ROLES[lesson.meaning], kind=lesson.kind
        )
    is_narrower = old is not None and old.template is not None and lesson.words is not None
    return (*(one for one in spec.profile if one != old or is_narrower), entry)


def _scope(record: Record, lesson: Lesson) -> str:
    """What the lines that a lesson is for have in common."""
    if lesson.words is None:
        return template_of(record)
    return " ".join(_VARYING.sub("#", record.message).split()[: lesson.words])


def _sizing(record: Record, figure: Figure, role: Role, old: ProfileEntry | None) -> ProfileEntry:
    kind = old.kind if old else None
    if figure.name is not None:
        return ProfileEntry(
            role,
            "own.0",
            template_of(record),
            at=figure.within,
            kind=kind,
            slots={figure.name: "prompt_tokens"},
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


def _whole_numbers(fields: dict[str, Any], within: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _whole_numbers(value, (*within, name))
        elif type(value) is int:
            yield (*within, name), value


def _record_of(line: str) -> Record:
    data = f"{line}\n".encode(errors="replace")
    inner = next((lines.data for lines in envelope_for(data).open(data, 1).values()), data)
    statements = statements_of(inner.decode(errors="replace").rstrip("\n") + "\n")
    stamp, text = split_own_stamp(next((one.text for one in statements), ""))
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
