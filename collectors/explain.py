"""Judge one line with nothing around it, and hold a rule to its samples."""

from collections.abc import Iterator
from typing import NamedTuple

from collectors.correlate.classify import classify, explain
from collectors.model.events import Kind
from collectors.model.profile import Role
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix
from collectors.profiles.entries import Voter
from collectors.profiles.record import record_of_line
from collectors.profiles.rules import CompiledRule, Mark, Rule, Rules, RuleSet, Sample

_NO_EVENT = (Role.NOISE, Role.QUOTATION, Role.TOTAL, Role.PART, Role.REQUEST, Role.OTHER_SERVICE)
_SILENCING = (Mark.QUOTE, Mark.ASIDE, Mark.OTHER_SERVICE, Mark.SIDE_SERVICE, Mark.TOTALS)


class Judgement(NamedTuple):
    kind: Kind | None = None
    reason: str | None = None
    tokens: int | None = None
    window: int | None = None


def judge(line: str, rules: Rules) -> Judgement:
    """By its words, even where a whole log would show it to be a guess."""
    vote = Voter(rules).vote(record_of_line(split_own_stamp(split_supervisor_prefix(line)[1].strip())[1]))
    seen = vote.facts
    is_event = vote.role not in _NO_EVENT or (vote.role is Role.REQUEST and seen.reported_kind is not None)
    if not is_event or vote.needs_request or (vote.role is Role.REPLY and vote.quotes):
        return Judgement()
    kind, tokens = classify(seen), seen.prompt or seen.gauge
    if kind is Kind.CONTEXT_SAMPLE:
        return Judgement(tokens=tokens, window=seen.window)
    return Judgement(kind, explain(seen, kind), tokens, seen.window)


def unmet_samples(rule: Rule, rules: Rules) -> Iterator[str]:
    """`rules` holds `rule`. A sample is judged by all of them, because that is how a log is read."""
    emitted = Kind(rule.emits) if rule.emits in set(Kind) else None
    for sample in (Sample(one) if isinstance(one, str) else one for one in rule.matches):
        found = judge(sample.line, rules)
        if not _hits(rule, sample.line) and emitted is None:
            yield f"the pattern does not match {sample.line!r}"
        elif rule.emits in _SILENCING and found.kind is not None:
            yield f"{sample.line!r} is still read as {found.kind}"
        for name, wanted in (
            ("kind", sample.kind or emitted),
            ("tokens", sample.tokens),
            ("window", sample.window),
        ):
            if wanted is not None and getattr(found, name) != wanted:
                yield f"{sample.line!r} gives {name} {getattr(found, name)}, not {wanted}"
    for line in rule.ignores:
        is_event = emitted is not None or rule.emits == Mark.STATUS
        kind = judge(line, rules).kind
        if (kind is not None and emitted in (kind, None)) if is_event else _hits(rule, line):
            yield f"{line!r} should be ignored, and is not"


def _hits(rule: Rule, line: str) -> bool:
    return bool(RuleSet([CompiledRule(rule)]).matching(line.encode(errors="replace")))
