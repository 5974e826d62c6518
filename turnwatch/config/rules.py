"""A user's own `[[rules]]`, and the built-in ones that `rules_off` switches off."""

from typing import Any

import msgspec

from collectors.explain import unmet_samples
from collectors.model.events import Kind
from collectors.profiles.entries import shipped_profiles
from collectors.profiles.rules import Mark, Rule, Rules, Sample, built_in_list, fault_in
from turnwatch.config.entry import Entry, fold

_EMITS = [*(kind for kind in Kind if kind not in (Kind.CONTEXT_SAMPLE, Kind.PROCESS_EXIT)), *Mark]


def _pattern(entry: Entry) -> str:
    if not isinstance(entry.raw, str) or not entry.raw:
        entry.fail("give the words to look for, in single quotes, like 'brain is full'.")
    return entry.raw


def _samples(entry: Entry) -> tuple[str | Sample, ...]:
    try:
        return msgspec.convert([item.raw for item in entry.items()], tuple[str | Sample, ...])
    except msgspec.ValidationError:
        entry.fail('list whole log lines, each as text or as { line = "...", tokens = 900 }.')


RULE_KEYS: dict[str, Any] = {
    "id": Entry.text,
    "emits": lambda entry: entry.choice(_EMITS),
    "pattern": _pattern,
    "unless": _pattern,
    "own_service": Entry.flag,
    "needs_model": Entry.flag,
    "vague": Entry.flag,
    "matches": _samples,
    "ignores": lambda entry: tuple(item.text() for item in entry.items()),
}


def read_rules(entry: Entry) -> tuple[Rule, ...]:
    return tuple(_read_rule(number, item) for number, item in enumerate(entry.items(), 1))


def read_rules_off(entry: Entry) -> frozenset[str]:
    ids = {fold(rule.id): rule.id for rule in built_in_list()}
    ids |= {fold(profile.name): profile.name for profile in shipped_profiles()}
    return frozenset(ids[item.choice(ids)] for item in entry.items())


def _read_rule(number: int, entry: Entry) -> Rule:
    fields: dict[str, Any] = {"id": f"own.{number}"} | entry.read(RULE_KEYS)
    if "pattern" not in fields or "emits" not in fields:
        entry.fail("a rule needs both, like pattern = 'brain is full' and emits = \"context_overflow\".")
    rule = Rule(**fields)
    if fault := fault_in(rule):
        entry.child("pattern").fail(fault)
    if rule.matches or rule.ignores:
        for complaint in unmet_samples(rule, Rules([rule, *built_in_list()], own=1)):
            entry.warn(f"{complaint}. Correct the pattern, or the sample.")
    return rule
