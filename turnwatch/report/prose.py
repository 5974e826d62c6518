"""The report for people."""

from collectors.handover.words import handover_lines, handover_title, stakes_lines
from collectors.model.events import Event, Incident, Kind
from collectors.model.phrases import clock, counted, duration, file_size, percent, sentence
from collectors.model.text import one_line
from collectors.model.views import ContextView
from turnwatch.report.account import Account
from turnwatch.report.deeds import alerts_sent, deeds
from turnwatch.report.digest import Digest
from turnwatch.report.page import Page

_TOLD_INCIDENTS = 10
_TOLD_RESETS = 10
_TOLD_ITEMS = 5
_TOLD_DEEDS = 50
_EVIDENCE_CHARS = 240


def write_agent(page: Page, account: Account, now: float) -> None:
    view, digest = account.view, account.digest
    verdict = view.verdict
    page.title(f"{view.name}: {verdict.status}")
    page.paragraph(f"{verdict.detail} {verdict.advice}", lead=verdict.headline)
    for need in account.needs:
        page.paragraph(need)
    page.paragraph(describe_context(view.context), lead="Context:")
    if digest.first_time is not None and digest.last_time is not None:
        page.paragraph(
            f"{clock(digest.first_time, now)} to {clock(digest.last_time, now)}.", lead="Events from"
        )
    _write_filling(page, view.context)
    _write_incidents(page, [one for one in view.incidents if digest.span.overlaps(one)], now)
    _write_resets(page, account, now)
    if done := [*deeds(account.actions, now)[-_TOLD_DEEDS:], *alerts_sent(account.alerts, now)]:
        page.heading("What was done")
        for line in done:
            page.paragraph(line)
    _write_counts(page, digest)
    if account.reset_impact is not None:
        page.heading("At stake in a reset now")
        for line in stakes_lines(account.reset_impact):
            page.paragraph(line)


def describe_context(context: ContextView) -> str:
    if context.tokens is None:
        text = (
            "unknown until the next call" if context.was_reset else "unknown; no token counts are on record"
        )
    elif context.share is None:
        text = f"{context.tokens:,} tokens; the window is unknown"
    else:
        text = f"{context.tokens:,} / {context.window:,} tokens, {percent(context.share)}"
        text += f" (window {'assumed, ' * context.is_window_assumed}from the {context.window_source})"
    if context.estimated:
        text = f"about {text}; an estimate from the session file's size"
    return text + (
        f". A prompt of {context.rejected_tokens:,} was rejected." if context.rejected_tokens else "."
    )


def event_line(agent: str, event: Event, now: float | None) -> str:
    """With no `now`, the date is always shown."""
    when = "no time" if event.time is None else clock(event.time, now or 0, seconds=True)
    turn = "" if event.turn is None else f"turn {event.turn}  "
    guess = "a guess, not counted: " if event.is_guess else ""
    where = f"  [{one_line(event.evidence[0].short_where)}]" if event.evidence else ""
    return f"{when}  {one_line(agent, 80)}  {turn}{guess}{event.kind.words}: {event.reason}{where}"


def describe_filling(context: ContextView, most: int) -> list[str]:
    shares = [f"{name} {percent(share)}" for name, share in context.parts.shares()] if context.parts else []
    turns = ["" if one.turn is None else f", turn {one.turn}" for one in context.largest[:most]]
    items = [
        f"{one.what} ({file_size(one.bytes)}{turn})"
        for one, turn in zip(context.largest, turns, strict=False)
    ]
    return [
        f"{lead}: {', '.join(found)}."
        for lead, found in (("By estimate", shares), ("Largest", items))
        if found
    ]


def _write_filling(page: Page, context: ContextView) -> None:
    if lines := describe_filling(context, _TOLD_ITEMS):
        page.heading("What fills the context")
    for line in lines:
        page.paragraph(line)


def _write_incidents(page: Page, incidents: list[Incident], now: float) -> None:
    if incidents:
        page.heading("Incidents")
    if len(incidents) > _TOLD_INCIDENTS:
        page.paragraph(
            f"The latest {_TOLD_INCIDENTS} of {len(incidents):,}. --until and --json reach the others."
        )
    for incident in incidents[-_TOLD_INCIDENTS:]:
        start = "" if incident.start is None else f" at {clock(incident.start, now, seconds=True)}"
        state = f"{incident.summary} {_ending(incident)} {incident.advice}"
        page.paragraph(state, lead=f"{incident.title}{start}.")
        if lines := [line for event in incident.events for line in _evidence_lines(event)]:
            page.quote(lines)


def _write_resets(page: Page, account: Account, now: float) -> None:
    if not account.handovers and not account.losses:
        return
    page.heading("Resets")
    if (count := account.digest.counts[Kind.CONTEXT_RESET]) > _TOLD_RESETS:
        page.paragraph(f"The latest {_TOLD_RESETS} of {count:,}. --until and --json reach earlier ones.")
    for handover in account.handovers[-_TOLD_RESETS:]:
        page.paragraph(" ".join(handover_lines(handover)), lead=handover_title(handover, now))
    for loss in account.losses:
        page.paragraph(loss.text, lead="As configured:" if loss.ok else "Loss:")


def _ending(incident: Incident) -> str:
    if incident.open:
        return "It is still open."
    if incident.start is None or incident.end is None:
        return "It has ended."
    return f"It ended {duration(incident.end - incident.start)} later."


def _evidence_lines(event: Event) -> list[str]:
    when = "" if event.time is None else f"{clock(event.time, seconds=True)}  "
    turn = "" if event.turn is None else f"turn {event.turn}  "
    quoted = [
        f"  {one_line(one.short_where)}: {one_line(one.text, _EVIDENCE_CHARS)}" for one in event.evidence[:1]
    ]
    return [f"{when}{turn}{event.kind.words}: {event.reason}", *quoted]


def _write_counts(page: Page, digest: Digest) -> None:
    page.heading("Calls and other events")
    if not digest.counts:
        page.paragraph("None.")
        return
    rows = [
        (
            kind.words,
            f"{count:,}",
            f"{digest.cured[kind]:,} of {digest.retried[kind]:,}" if digest.retried[kind] else "",
        )
        for kind, count in digest.counts.most_common()
    ]
    columns = 3 if digest.retried else 2
    page.table(("Kind", "Count", "A plain retry cured it")[:columns], [row[:columns] for row in rows])
    spent = [
        f"{count:,} {way}"
        for count, way in ((digest.wasted_prompt, "in"), (digest.wasted_output, "out"))
        if count
    ]
    if spent:
        page.paragraph(f"{', '.join(spent)}, where they are on record.", lead="Tokens spent on failed calls:")
    if digest.untimed:
        page.paragraph(f"{sentence(counted(digest.untimed, 'event'))} with no time had to be left out.")
