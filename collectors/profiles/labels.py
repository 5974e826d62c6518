"""What a status or an event type says, where the words of a record say nothing."""

from functools import lru_cache

from collectors.model.events import Kind
from collectors.model.patterns import lazy
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.wording import kind_of_status

_SEPARATORS = lazy(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_ABOUT_CALLS = lazy(
    r"^(?:on_)?(?:(?:llm|model|api|ai|assistant|turn|call|chat|completion|generation|response|wake)_)+"
)
_SUCCEEDED = frozenset(
    {"ok", "success", "succeeded", "completed", "complete", "done", "finished", "answered"}
)
_IN_FLIGHT = frozenset(
    {"started", "start", "pending", "running", "queued", "progress", "streaming", "request"}
)
_FAILED = frozenset({"error", "failed", "failure", "errored", "exception"})
_NAME_CHARS = 30
_KINDS = {
    kind.value: kind
    for kind in Kind
    if kind not in (Kind.OK, Kind.UNKNOWN, Kind.CONTEXT_SAMPLE, Kind.PROCESS_EXIT)
} | {
    "reset": Kind.CONTEXT_RESET,
    "compact": Kind.COMPACTION,
    "compacted": Kind.COMPACTION,
    "context_compaction": Kind.COMPACTION,
    "overflow": Kind.CONTEXT_OVERFLOW,
    "rate_limit": Kind.RATE_LIMITED,
    "empty": Kind.EMPTY_RESPONSE,
    "throttled": Kind.RATE_LIMITED,
    "overloaded": Kind.PROVIDER_ERROR,
    "timeout": Kind.NETWORK_ERROR,
    "refusal": Kind.REFUSED,
    "blocked": Kind.REFUSED,
    "filtered": Kind.REFUSED,
    "cut": Kind.PREMATURE_END,
    "thinking_only": Kind.REASONING_ONLY,
    "canceled": Kind.CANCELLED,
    "aborted": Kind.CANCELLED,
    "interrupted": Kind.CANCELLED,
}


def label_of_table(table: str) -> str | None:
    """A table of resets or of errors names what its rows are."""
    singular = table.lower().removesuffix("s")
    return singular if singular in _KINDS or singular.endswith(("error", "_reset")) else None


@lru_cache(maxsize=1024)
def _parts(label: str) -> tuple[str, bool]:
    """The label without a start such as `llm_call_`, and whether it had one."""
    name = _SEPARATORS.sub("_", label).lower()
    bare = _ABOUT_CALLS.sub("", name)
    return bare, bare != name


def read_labels(found: ExtractedFields, *, in_journal: bool, about_model: bool) -> bool:
    """Give the call a reported kind, if it has none. True if it is still in flight."""
    call = found.call
    labels = [_parts(label[:60]) for label in found.labels]
    names = {bare for bare, _ in labels}
    is_call = in_journal or call.has_facts or any(names_call for _, names_call in labels)
    named_errors = [_parts(error) for error in found.errors if len(error) < _NAME_CHARS]
    for bare, names_call in labels + named_errors:
        is_plain = about_model or names_call or "_" in bare or bare == "compaction"
        if bare in _KINDS and call.reported_kind in (None, Kind.OK) and is_plain:
            call.reported_kind = _KINDS[bare]
    if call.reported_kind in (None, Kind.OK) and about_model:
        if call.status is not None and call.status >= 400:
            call.reported_kind, call.is_weak = kind_of_status(call.status), True
        elif is_call and (found.success is False or found.errors or not names.isdisjoint(_FAILED)):
            call.reported_kind, call.is_weak = Kind.UNKNOWN, True
            return False
    if found.success or not names.isdisjoint(_SUCCEEDED):
        if call.reported_kind is None and is_call:
            call.reported_kind = Kind.OK
        if not call.has_ending and "completed" in names and (call.call_id or "").startswith("resp"):
            call.finish = "completed"  # the Responses API has a status where others have a finish reason
        return False
    return any(name.rpartition("_")[2] in _IN_FLIGHT for name in names)
