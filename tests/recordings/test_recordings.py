"""Recordings of small harnesses on the real SDKs, each of which was once misread. All are model-labelled."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from collectors.discovery.paths import agents_in
from tests.support.night import incidents, read_spec

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_recording_is_read_as_labelled_with_no_config(case, tmp_path):
    expected = json.loads((case / "expected.json").read_text())
    views = [read_spec(spec) for spec in agents_in([shutil.copytree(case / "input", tmp_path / "input")])]

    counts = sum((Counter(view.counts) for view in views), Counter())
    either_way = ("unknown", *expected.get("optional", ()))
    assert {kind: count for kind, count in counts.items() if kind not in either_way} == expected["counts"]
    assert sorted(kind for view in views for kind in incidents(view)) == sorted(expected["incidents"])
    if "context_tokens" in expected:
        assert expected["context_tokens"] in [view.context.tokens for view in views]
