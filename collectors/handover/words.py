"""The sentences about handovers, stakes and losses, the same in the report and on the dashboard."""

from collections.abc import Iterator

from collectors.handover.git import GitTree
from collectors.handover.losses import Loss, Size
from collectors.handover.reset_impact import ResetImpact
from collectors.health.reset_history import Handover, Judgement
from collectors.model.phrases import ago, clock, counted, duration, listed, percent
from collectors.model.text import one_line

_NAMED_PROCESSES = 8
_VERDICTS = {
    Judgement.JUSTIFIED: "Justified",
    Judgement.UNJUSTIFIED: "Not justified",
    Judgement.PLANNED: "Planned",
    Judgement.UNKNOWN: "The files cannot tell whether it was justified",
}


def handover_title(handover: Handover, now: float) -> str:
    reset = handover.reset
    when = "" if reset.time is None else f" at {clock(reset.time, now, seconds=True)}"
    return f"Reset{when}, {reset.reason}."


def handover_lines(handover: Handover) -> list[str]:
    lines = (
        f"{_VERDICTS[handover.judgement]}: {handover.grounds}.",
        _before(handover),
        _waking(handover),
        _creep(handover),
        _last_turn(handover),
        _recovery(handover),
    )
    return list(filter(None, lines))


def occupancy(tokens: int, window: int | None) -> str:
    """As in "70,125 tokens, 14%"."""
    return f"{tokens:,} tokens" + (f", {percent(tokens / window)}" if window else "")


def _before(handover: Handover) -> str:
    tokens, rejected = handover.tokens_before, handover.rejected_before
    size = "unknown" if tokens is None else occupancy(tokens, handover.window)
    return f"Context before: {size}" + (f"; a prompt of {rejected:,} was rejected." if rejected else ".")


def _waking(handover: Handover) -> str:
    if handover.woke_tokens is None:
        return "Size at waking: unknown."
    return f"Woke at {occupancy(handover.woke_tokens, handover.window)}."


def _creep(handover: Handover) -> str | None:
    if handover.creeping is None:
        return None
    sizes = listed([f"{size:,}" for size in handover.baselines])
    if handover.creeping:
        return f"That baseline is creeping up ({sizes}): prune what it loads at the start."
    return f"That baseline is not creeping up ({sizes})."


def _last_turn(handover: Handover) -> str:
    good = handover.last_good
    if good is not None and good.turn is not None:
        return f"Last committed turn: {good.turn}."
    if good is not None and good.time is not None:
        return f"Last good call: {clock(good.time, handover.reset.time, seconds=True)}."
    return "Last committed turn: unknown."


def _recovery(handover: Handover) -> str:
    if handover.recovered is None:
        return "It was reset again before any good call." if handover.reset_again else "No good call yet."
    seconds = handover.recovery_s
    return "It recovered." if seconds is None else f"Recovered in {duration(seconds)}."


def stakes_lines(reset_impact: ResetImpact) -> list[str]:
    if not reset_impact.looked:
        return ["Unknown: its files or PM2 did not answer."]
    return [one_line(line, 1000) for line in _reset_impact(reset_impact)]


def _reset_impact(reset_impact: ResetImpact) -> Iterator[str]:
    if reset_impact.trees is None:
        yield "Git: unknown; `workspace` in the config says where to look."
    else:
        yield from (
            map(_tree, reset_impact.trees) if reset_impact.trees else ["Git: the workspace has no tree."]
        )
    if reset_impact.notes_saved_at is not None:
        saved = ago(reset_impact.notes_saved_at, reset_impact.at)
        yield f"Notes: saved {saved}; what it has learnt since would be lost."
    elif reset_impact.has_notes:
        yield "Notes: it has saved none, so it would wake with none."
    else:
        yield "Notes: unknown; `notes` in the config names them."
    if reset_impact.others is not None:
        names = [f"{name} ({state})" for name, state in reset_impact.others[:_NAMED_PROCESSES]]
        more = len(reset_impact.others) - len(names)
        yield f"Other PM2 processes: {listed(names + ([f'{more:,} more'] if more else [])) or 'none'}."
    if reset_impact.journal is None and reset_impact.harness:
        yield "Journal: the harness's own transcripts, which no preset deletes."
    elif reset_impact.journal is None:
        yield "Journal: none is known, so no turn can be read back."
    elif reset_impact.journal_bytes is None:
        yield f"Journal: {reset_impact.journal} does not exist."
    else:
        yield f"Journal: {reset_impact.journal}; `turnwatch turn --last-good` reads it back."


def _tree(tree: GitTree) -> str:
    if tree.uncommitted is None:
        return f"Git: unknown in {tree.path}; {tree.trouble}."
    if not tree.uncommitted:
        return f"Git: everything in {tree.path} is committed."
    return f"Git: {counted(tree.uncommitted, 'uncommitted file')} in {tree.path}."


def loss_text(loss: Loss, step: str | None = None) -> str:
    """`step` is the configured step that did it. What stands before the colon names the loss."""
    when = "" if loss.reset_at is None else f" at {clock(loss.reset_at, 0, seconds=True)}"
    if loss.after is None:
        what, sizes = "vanished", f"it held {_size(loss.before)}"
    else:
        what, sizes = "shrank", f"from {_size(loss.before)} to {_size(loss.after)}"
    cause = f" The configured {step} step did that; `turnwatch undo` brings it back." if step else ""
    return one_line(f"{loss.path} {what} across the reset{when}: {sizes}.{cause}", 2000)


def _size(size: Size) -> str:
    if size.amount is None:
        return f"an unknown number of {size.unit}"
    return f"{size.amount:,} {size.unit.removesuffix('s') if size.amount == 1 else size.unit}"
