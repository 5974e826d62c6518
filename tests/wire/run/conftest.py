import os
import signal
from contextlib import suppress

import pytest

from collectors.sources.runs import is_running, runs_in
from tests.support.provider.server import Provider
from turnwatch.places import state_dir


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(autouse=True)
def no_recorder_is_left(home):
    """One that outlived its test would make the scratch home again."""
    yield
    for run in runs_in(state_dir()).values():
        if run.recorder_pid and not run.has_ended and is_running(run.recorder_pid):
            with suppress(ProcessLookupError):
                os.kill(run.recorder_pid, signal.SIGKILL)
