import json

import pytest

from collectors.parse.prefixes import split_own_stamp
from collectors.profiles.entries import Voter, shipped_profiles
from collectors.profiles.record import record_of_line
from collectors.profiles.rules import built_in_rules, rules_with
from tests.support.night import kinds, read

ENTRIES = [entry for profile in shipped_profiles() for entry in profile.entry]
SAMPLES = [
    pytest.param(sample, id=f"{profile.name}-{number}")
    for profile in shipped_profiles()
    for number, sample in enumerate(profile.sample)
]


def entry_for(line, rules):
    entry = Voter(rules).vote(record_of_line(split_own_stamp(line)[1])).entry
    return entry and entry.id


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_every_entry_takes_its_own_lines_and_no_others(entry):
    assert entry.matches
    assert {entry_for(line, built_in_rules()) for line in entry.matches} == {entry.id}
    assert entry.id not in {entry_for(line, built_in_rules()) for line in entry.ignores}


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_sample_log_is_read_as_it_says(tmp_path, sample):
    log = tmp_path / "agent.log"
    log.write_text(sample.log)
    view = read(log)
    assert kinds(view) == [kind.value for kind in sample.events], json.dumps(sample.log)
    if sample.tokens is not None:
        assert view.context.tokens == sample.tokens


def test_a_shipped_profile_can_be_switched_off():
    line = 'HTTP Request: POST https://llm.example/v1/messages "HTTP/1.1 200 OK"'
    assert entry_for(line, built_in_rules()) == "http.httpx"
    assert entry_for(line, rules_with((), frozenset({"http"}))) is None
