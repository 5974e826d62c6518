"""What a harness's own words say happened."""

from collectors.model.events import Kind, ResetCause
from collectors.model.observation import Draft
from collectors.parse.fields import parse_number
from collectors.profiles.rules import CompiledRule, Mark, Rules

_MAX_BYTES = 16_000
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
}


def kind_of_status(status: int) -> Kind:
    return _STATUSES.get(status, Kind.PROVIDER_ERROR if status >= 500 else Kind.REQUEST_ERROR)


class Wording:
    """One text, and the rules that it matches."""

    def __init__(self, text: str, rules: Rules) -> None:
        self._rules = rules
        self._set_text(text[:_MAX_BYTES].encode(errors="replace"))

    def _set_text(self, text: bytes) -> None:
        self._text = text
        self._matched = self._rules.matching(text)
        self._marks = {rule.emits for rule in self._matched}

    def has(self, mark: Mark) -> bool:
        return mark in self._marks

    def cut_at(self, mark: Mark) -> tuple[str, str]:
        """Forget the text from the first match of `mark` on. Return what was before and after the match."""
        text = self._text
        start, end = min(rule.span(text) for rule in self._matched if rule.emits == mark)
        self._set_text(text[:start])
        return text[:start].decode(errors="replace"), text[end:].decode(errors="replace")

    def read_into(self, call: Draft, *, about_model: bool, about_other: bool) -> None:
        """`about_model` and `about_other` say what the rest of the record shows it to be about."""
        if not self._marks:
            return
        self._measure(call, Mark.SIZE)
        about_model = about_model or self.has(Mark.MODEL) or self.has(Mark.PROVIDER)
        if self.has(Mark.ASIDE):
            self.cut_at(Mark.ASIDE)
        for rule in self._matched:
            if rule.is_event and self._applies(rule, about_model=about_model, about_other=about_other):
                self._claim(call, rule)
        if call.reported_kind is Kind.CONTEXT_OVERFLOW:
            self._measure(call, Mark.OVERFLOW_SIZE)
        elif call.reported_kind is Kind.COMPACTION:
            self._measure(call, Mark.COMPACTION_SIZE)
        elif call.reported_kind is Kind.CONTEXT_RESET:
            call.cause = next((cause for mark, cause in _CAUSES.items() if self.has(mark)), None)

    def _applies(self, rule: CompiledRule, *, about_model: bool, about_other: bool) -> bool:
        if not rule.rule.needs_model and not rule.rule.own_service:
            return True
        if (about_other and not self.has(Mark.PROVIDER)) or self._names_other_service(rule):
            return False
        return about_model or not rule.rule.needs_model

    def _names_other_service(self, rule: CompiledRule) -> bool:
        if not self.has(Mark.OTHER_SERVICE):
            return False
        other = min(one.span(self._text)[0] for one in self._matched if one.emits == Mark.OTHER_SERVICE)
        if other > rule.span(self._text)[1] + _NEAR_BYTES:
            return False  # a provider's long message may end with a link to GitHub
        # An agent that answers on Discord may log the model's errors under that name.
        return not self.has(Mark.PROVIDER)

    def _claim(self, call: Draft, rule: CompiledRule) -> None:
        if rule.emits != Mark.STATUS:
            if call.reported_kind is None:
                call.reported_kind, call.is_weak = Kind(rule.emits), rule.rule.vague
            return
        status = int(next(iter(rule.groups(self._text).values())))
        call.status = call.status or status
        if call.reported_kind is None:
            call.reported_kind, call.is_weak = kind_of_status(status), True

    def _measure(self, call: Draft, mark: Mark) -> None:
        if mark not in self._marks:
            return
        for rule in self._matched:
            if rule.emits != mark:
                continue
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
