"""The morning after, on one screen: what needs a person, what went wrong, and what was done about it."""

from collections.abc import Sequence

from collectors.model.events import CALLS, FAILED, Incident, Kind
from collectors.model.phrases import clock, counted, duration, listed, sentence
from collectors.model.text import one_line
from collectors.model.views import WARN_SHARE, Status
from turnwatch.report.account import Account
from turnwatch.report.deeds import alerts_sent, deeds
from turnwatch.report.page import Page
from turnwatch.report.prose import describe_context, describe_filling

_SCREEN_ROWS = 23
_OF_THE_AGENT = (Kind.CONTEXT_RESET, Kind.COMPACTION, Kind.PROCESS_EXIT)
# How many incidents and deeds to tell, and how many characters of each; tried in this order.
_SIZES = ((6, 8, 300), (4, 6, 220), (3, 4, 150), (2, 3, 150), (2, 2, 76), (1, 1, 76))


def write_summary(page: Page, account: Account, now: float) -> None:
    start = len(page.lines)
    for size in _SIZES:
        del page.lines[start:]
        _write(page, account, *size, now)
        if len(page.lines) - start <= _SCREEN_ROWS:
            return


def _write(
    page: Page, account: Account, most_incidents: int, most_deeds: int, chars: int, now: float
) -> None:
    view, digest, verdict = account.view, account.digest, account.view.verdict
    page.title(f"{view.name}: {verdict.status}")
    calls = sum(count for kind, count in digest.counts.items() if kind in CALLS)
    page.paragraph(f"{sentence(counted(calls, 'call'))}. Context: {describe_context(view.context)}")
    if (view.context.share or 0) >= WARN_SHARE and (
        filling := describe_filling(view.context, most_incidents)
    ):
        page.paragraph(" ".join(filling))
    is_well = verdict.status is Status.HEALTHY
    needs = [*([] if is_well else [f"{verdict.headline} {verdict.detail} {verdict.advice}"]), *account.needs]
    needs += [loss.text for loss in account.losses if not loss.ok][-2:]
    incidents = [_incident(one, now) for one in view.incidents if digest.span.overlaps(one)]
    sections = {
        "Needs a person": [one_line(text, 4 * chars) for text in needs],
        "What went wrong": [*_latest(incidents, most_incidents, chars), *_tallies(account)],
        "What was done": [
            *_deeds(account, most_deeds, chars, now),
            *alerts_sent(account.alerts, now),
        ],
    }
    for heading, lines in sections.items():
        if lines:
            page.heading(heading)
        for line in lines:
            page.paragraph(line)
    page.paragraph("--full has the whole account." if any(sections.values()) else "Nothing went wrong.")


def _deeds(account: Account, most: int, chars: int, now: float) -> list[str]:
    """Where not all fit, what changed the agent's files comes before remarks."""
    lines = deeds(account.actions, now)
    jobs = deeds([one for one in account.actions if one.job is not None], now)
    return _latest(jobs if jobs and len(lines) > most else lines, most, chars)


def _latest(lines: Sequence[str], most: int, chars: int) -> list[str]:
    earlier = [f"The latest {most} of {len(lines):,}:"] if len(lines) > most else []
    return earlier + [one_line(line, chars) for line in lines[-most:]]


def _incident(incident: Incident, now: float) -> str:
    when = "" if incident.start is None else f"{clock(incident.start, now)} "
    lasted = f", for {duration(incident.end - incident.start)}" if incident.start and incident.end else ""
    return f"{when}{incident.title}{', still open' if incident.open else lasted}. {incident.summary}"


def _tallies(account: Account) -> list[str]:
    counts = account.digest.counts.most_common()
    groups = {"Failed calls": FAILED, "Also": _OF_THE_AGENT}
    found = {
        lead: [f"{count:,} {kind.words}" for kind, count in counts if kind in kinds]
        for lead, kinds in groups.items()
    }
    return (
        [" ".join(f"{lead}: {listed(items)}." for lead, items in found.items() if items)]
        if any(found.values())
        else []
    )
