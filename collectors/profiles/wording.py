"""What a harness's own words say happened."""

from collections.abc import Sequence
from typing import NamedTuple

from collectors.model.events import Kind, ResetCause
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import parse_number
from collectors.profiles.rules import SEARCHED_CHARS, CompiledRule, Mark, Rules, searched_bytes

_NEAR_BYTES = 80
_MAX_COUNT = 100_000_000
_CAUSES = {
    Mark.RESET_FULL: ResetCause.FULL,
    Mark.RESET_REQUESTED: ResetCause.REQUESTED,
    Mark.RESET_STUCK: ResetCause.STUCK,
}
_STATUSES = {
    401: Kind.AUTH_ERROR,
    402: Kind.QUOTA_EXHAUSTED,
    403: Kind.AUTH_ERROR,
    408: Kind.NETWORK_ERROR,
    429: Kind.RATE_LIMITED,
}
# A pattern cannot use a name twice, so some have others.
_FIELD_OF_GROUP = {
    "used": "tokens",
    "limit": "window",
    "input": "prompt",
    "sent": "prompt",
    "reply": "output",
    "got": "output",
    "allowance": "output_allowance",
}


# What stands around the name of a failure in a count or a setting: "0 overflows", "overflow_check=on".
_COUNTED = lazy(r"""\w*["']?(?: ?= ?\d|: \d+(?:[,}]|$| \w+[=:]))""")
_WRAPPED = lazy(r"(?: {1,200}\w+\.py:\d+)?\n {8,}")  # by a logger that keeps to columns
_SETTING = lazy(r"(?i)[ _](?:check|guard|protection|handl|detection|threshold|count|risk|mode\b)")
_DENIED = lazy(r"""(?i)\w*["']? ?[=:] ?(?:0|false|no|none|null)\s*(?:[,;})]|$|\w+[=:])""")
_NUMBER_AT_END = lazy(r"(?<![\w.:/#])\d{1,2} $")


class Hit(NamedTuple):
    """The words by which a rule decided, and those around them."""

    rule: CompiledRule
    before: str
    words: str
    after: str

    @property
    def is_tally(self) -> bool:
        if self.rule.is_own or self.rule.emits == Mark.STATUS:
            return False
        is_plural = self.after[:1] == "s" and _NUMBER_AT_END.search(self.before) is not None
        is_name = " " not in self.words and _COUNTED.match(self.after) is not None
        return is_plural or is_name or any(one.match(self.after) for one in (_SETTING, _DENIED))


def kind_of_status(status: int) -> Kind:
    return _STATUSES.get(status, Kind.PROVIDER_ERROR if status >= 500 else Kind.REQUEST_ERROR)


class Wording:
    """One text, and the rules that it matches."""

    def __init__(self, text: str, rules: Rules) -> None:
        self._rules = rules
        text = _WRAPPED.sub(" ", text[:SEARCHED_CHARS]) if "\n        " in text else text
        self._set_text(searched_bytes(text))

    def _set_text(self, text: bytes) -> None:
        self._text = text
        self._marks: dict[str, list[CompiledRule]] = {}
        for rule in self._rules.marks.matching(text):
            self._marks.setdefault(rule.emits, []).append(rule)

    def _emitting(self, mark: Mark) -> Sequence[CompiledRule]:
        """The rules that match."""
        seldom = self._rules.seldom_asked.get(mark)
        return self._marks.get(mark, ()) if seldom is None else seldom.matching(self._text)

    def has(self, mark: Mark) -> bool:
        return bool(self._emitting(mark))

    def cut_at(self, mark: Mark) -> tuple[str, str]:
        """Forget the text from the first match of `mark` on. Return what was before and after the match."""
        text = self._text
        start, end = min(rule.span(text) for rule in self._emitting(mark))
        self._set_text(text[:start])
        return text[:start].decode(errors="replace"), text[end:].decode(errors="replace")

    def hit(self, mark: Mark) -> Hit | None:
        """The first match of a rule that emits it."""
        rules = self._emitting(mark)
        return min(map(self._hit, rules), key=lambda hit: len(hit.before)) if rules else None

    def read_into(self, call: Draft, *, about_model: bool, about_other: bool) -> Hit | None:
        """`about_model` and `about_other` say what the rest of the record shows it to be about."""
        self._measure(call, Mark.SIZE)
        about_model = about_model or self.has(Mark.MODEL) or self.has(Mark.PROVIDER)
        if self.has(Mark.ASIDE):
            self.cut_at(Mark.ASIDE)
        decisive = None
        for rule in self._rules.events.matching(self._text):
            may_tell = call.reported_kind is None or rule.emits == Mark.STATUS
            if may_tell and self.applies(rule, about_model=about_model, about_other=about_other):
                hit = self._hit(rule)
                if not hit.is_tally:
                    decisive = hit if call.reported_kind is None else decisive
                    self._report(call, rule)
        if call.reported_kind is Kind.CONTEXT_OVERFLOW:
            # In "context limit: 171899 + 34048 > 200000", what looks like a field is a part of the sentence.
            named, call.window = call.window, None
            self._measure(call, Mark.OVERFLOW_SIZE)
            call.window = call.window or named
        elif call.reported_kind is Kind.COMPACTION:
            self._measure(call, Mark.COMPACTION_SIZE)
        elif call.reported_kind is Kind.CONTEXT_RESET:
            call.cause = next((cause for mark, cause in _CAUSES.items() if self.has(mark)), None)
        return decisive

    def _hit(self, rule: CompiledRule) -> Hit:
        text, (start, end) = self._text, rule.span(self._text)
        return Hit(
            rule, *(part.decode(errors="replace") for part in (text[:start], text[start:end], text[end:]))
        )

    def applies(self, rule: CompiledRule, *, about_model: bool, about_other: bool) -> bool:
        if not rule.rule.needs_model and not rule.rule.own_service:
            return True
        if (about_other and not self.has(Mark.PROVIDER)) or self._names_other_service(rule):
            return False
        return about_model or not rule.rule.needs_model

    def _names_other_service(self, rule: CompiledRule) -> bool:
        if not (self.has(Mark.OTHER_SERVICE) or self.has(Mark.SIDE_SERVICE)):
            return False
        if self.has(Mark.SIDE_SERVICE):
            return True
        other = min(one.span(self._text)[0] for one in self._emitting(Mark.OTHER_SERVICE))
        if other > rule.span(self._text)[1] + _NEAR_BYTES:
            return False  # a provider's long message may end with a link to GitHub
        # An agent that answers on Discord may log the model's errors under that name.
        return not self.has(Mark.PROVIDER)

    def _report(self, call: Draft, rule: CompiledRule) -> None:
        if rule.emits != Mark.STATUS:
            if call.reported_kind is None:
                call.reported_kind, call.is_weak = Kind(rule.emits), rule.rule.vague
            return
        status = int(next(iter(rule.groups(self._text).values())))
        call.status = call.status or status
        if call.reported_kind is None:
            call.reported_kind, call.is_weak = kind_of_status(status), True

    def _measure(self, call: Draft, mark: Mark) -> None:
        for rule in self._emitting(mark):
            for group, number in rule.groups(self._text).items():
                field = _FIELD_OF_GROUP.get(group, group)
                if field == "tokens":
                    field = "prompt" if mark is Mark.OVERFLOW_SIZE else "gauge"
                if getattr(call, field) is None:
                    setattr(call, field, _count(number))


def _count(number: str) -> int | None:
    try:
        count = round(parse_number(number.rstrip(".,").replace("m", "M")))
    except ValueError:
        return None
    return count if count < _MAX_COUNT else None
