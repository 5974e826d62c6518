"""The manual leaves nothing out, and its links lead somewhere."""

import re
from pathlib import Path

import click
import pytest

from turnwatch.cli import cli
from turnwatch.config.schema import all_keys
from turnwatch.metrics.families import FAMILIES, READING

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (README, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md")))
}
_FENCED = re.compile(r"```.*?```", re.DOTALL)


def code_in(text):
    return "\n".join([*_FENCED.findall(text), *re.findall(r"`[^`]+`", _FENCED.sub("", text))])


def prose_in(text):
    return re.sub(r"`[^`]+`", "", _FENCED.sub("", text))


def names(word, text):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


def commands(group=cli, before="turnwatch"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{before} {name}")
        else:
            yield f"{before} {name}", command


def options_of(command):
    return {max(one.opts, key=len) for one in command.params if isinstance(one, click.Option)}


def test_the_commands_page_has_every_command_with_exactly_its_options():
    page = PAGES[ROOT / "docs/commands.md"]
    rows = re.findall(r"(?m)^\| `(turnwatch(?: [a-z]+)+)(.*)", page)
    listed = {title: {"--config", *re.findall(r"--[\w-]+", rest)} for title, rest in rows}
    listed["turnwatch run"].remove("--config")
    assert listed == {title: options_of(command) for title, command in commands()}
    assert all(names(option, page) for option in ("--config", *options_of(cli)))


def test_every_config_key_is_on_the_config_page():
    code = code_in(PAGES[ROOT / "docs/config.md"])
    assert not [key for key in all_keys() if not names(key.rpartition(".")[2], code)]


def test_every_metric_and_alert_rule_is_on_the_alerts_page():
    rules = re.findall(r"alert: (\w+)", (ROOT / "prometheus/alerts.yml").read_text())
    wanted = [*rules, *(family.name for family in (READING, *FAMILIES))]
    assert not [name for name in wanted if not names(name, PAGES[ROOT / "docs/alerts.md"])]


def test_the_readme_lists_every_page():
    pages = [page.relative_to(ROOT) for page in PAGES if page.parent != ROOT]
    assert not [page for page in pages if f"]({page})" not in PAGES[README]]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", _FENCED.sub("", PAGES.get(page, "")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_dead(page):
    dead = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_in(PAGES[page])):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert not dead
