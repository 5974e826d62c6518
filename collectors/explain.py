"""Judge one line with nothing around it, and hold a rule to its samples."""

from collections.abc import Iterator
from typing import NamedTuple

from collectors.correlate.classify import classify, explain
from collectors.model.events import Kind
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix
from collectors.profiles.interpret import interpret_text
from collectors.profiles.rules import Mark, Rule, Rules, Sample

_SILENCING = (Mark.QUOTE, Mark.ASIDE, Mark.OTHER_SERVICE, Mark.TOTALS)


class Judgement(NamedTuple):
    kind: Kind | None = None
    reason: str | None = None
    tokens: int | None = None
    window: int | None = None


def judge(line: str, rules: Rules) -> Judgement:
    meaning = interpret_text(split_own_stamp(split_supervisor_prefix(line)[1].strip())[1], rules)
    seen = meaning.observation
    if seen is None or meaning.is_fragment:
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
        if not _hits(rule, sample.line, rules) and emitted is None:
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
        if (kind is not None and emitted in (kind, None)) if is_event else _hits(rule, line, rules):
            yield f"{line!r} should be ignored, and is not"


def _hits(rule: Rule, line: str, rules: Rules) -> bool:
    return any(one.rule is rule for one in rules.matching(line.encode(errors="replace")))
