"""`turnwatch doctor`."""

from pathlib import Path

import click

from collectors.model import run_advice
from collectors.model.phrases import sentence
from collectors.model.views import ProcessView
from turnwatch.batch import BatchResult, protection_now
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader
from turnwatch.config.model import Config
from turnwatch.doctor.actions import check_alerts, check_reset
from turnwatch.doctor.gaps import RECOMMENDED_LINE, blind_spots, lacks_facts
from turnwatch.doctor.profile import SourceProfile, placed_lines, profile_of, unplaced_lines
from turnwatch.doctor.sources import describe_source
from turnwatch.places import state_dir
from turnwatch.report.page import Page, TerminalPage


@click.command()
@options.paths
@options.only_agent
@options.config
def doctor(paths: tuple[str, ...], only: str | None, config_file: Path | None) -> None:
    """What was found and understood, and what was not. It runs and sends nothing."""
    registry = options.registry_of(paths, config_file)
    page = TerminalPage()
    _write_setup(page, registry.config, registry.looked_in())
    with batch_reader(registry) as reader:
        results = [reader.read(agent, afresh=True) for agent in reader.agents(only, also_gone=False)]
    if not results:
        page.paragraph(
            "Name a log, a journal or a folder, as in `turnwatch doctor ~/agent`. Run it as the user whose "
            "PM2 runs the agent, or set PM2_HOME.",
            lead="No agent was found.",
        )
        _write_run_lines(page, None)
    for result in results:
        _write_agent(page, result)
        page.paragraph(protection_now(result.agent, registry).words)
    click.echo("\n".join(page.lines))


def _write_setup(page: Page, config: Config, looked_in: tuple[str, ...]) -> None:
    page.title("Set-up")
    trust = (
        "" if config.trusted else " It is not trusted, so it does not act or alert: see `turnwatch trust`."
    )
    page.paragraph(
        f"{config.path}.{trust}" if config.path else "none; `turnwatch init` writes one.", lead="Config:"
    )
    page.paragraph("; ".join(looked_in), lead="Looked in:")
    page.paragraph(str(state_dir()), lead="Own data:")
    for line in list(check_alerts(config)) or ["none."]:
        page.paragraph(line, lead="Alerts:")


def _write_agent(page: Page, result: BatchResult) -> None:
    view = result.view
    page.title(view.name)
    counts = ", ".join(f"{count:,} {kind.words}" for kind, count in view.counts.items())
    page.paragraph(f"{counts}." if counts else "no model call.", lead="Found:")
    sources = {str(path): source for path, source in result.monitor.sources.items()}
    for shown in view.sources:
        page.heading(f"{shown.path} ({shown.role}): {shown.state}")
        source = sources.get(shown.path)
        for line in [*([sentence(shown.detail) + "."] if shown.detail else []), *describe_source(source)]:
            page.paragraph(line)
        _write_profile(page, profile_of(source, result.monitor.voter))
    for path in result.monitor.logs_held_back():
        advice = f"Python holds back what it prints to {path.name}. Start the agent with PYTHONUNBUFFERED=1."
        page.paragraph(advice, lead="Check:")
    _write_blind_spots(page, result)
    _write_reset(page, result)


def _write_profile(page: Page, profile: SourceProfile) -> None:
    if profile.placed:
        page.paragraph("what each template was taken for, and an example.", lead="Profile:")
        page.quote(list(placed_lines(profile)))
    if profile.unplaced:
        advice = "if one of these is about the model, give it a role in the profile that `init` writes."
        page.paragraph(advice, lead="Not placed:")
        page.quote(list(unplaced_lines(profile)))


def _write_blind_spots(page: Page, result: BatchResult) -> None:
    if spots := list(blind_spots(result.view)):
        page.heading("What cannot be known from these files")
        for spot in spots:
            page.paragraph(spot)
        if result.view.harness is None and not result.view.is_recorded and lacks_facts(result.view):
            _write_run_lines(page, result.view.process)
            page.paragraph("Or have it log one line like this for each call:")
            page.quote([RECOMMENDED_LINE])


def _write_run_lines(page: Page, process: ProcessView | None) -> None:
    if process is not None and process.run_line is not None:
        page.paragraph(
            "To see every call with no change to the agent, start it again like this, with its usual "
            "environment and PM2 options:"
        )
        page.quote([process.run_line])
        return
    page.paragraph(
        "To see every call of an agent in Python or Node, start it in one of these ways "
        "(in a shell, under PM2, or in PM2's cluster mode):"
    )
    page.quote([run_advice.in_a_shell(), run_advice.under_pm2(), run_advice.in_a_cluster()])


def _write_reset(page: Page, result: BatchResult) -> None:
    steps, problems = check_reset(result.agent)
    page.heading(f"Reset (the breaker is set to {result.agent.breaker.mode})")
    if steps:
        page.quote([f"{number}. {step}" for number, step in enumerate(steps, 1)])
    elif not problems:
        page.paragraph("No steps are configured. `turnwatch protect` works them out.")
    for problem in problems:
        page.paragraph(problem, lead="Check:")
