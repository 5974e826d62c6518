import pytest

from tests.support.provider.server import Provider
from tests.support.waiting import wait_for
from tests.wire.guard.running import RunningGuard


@pytest.fixture(scope="package")
def shared():
    """Starting a process is the slow part, so the tests that need no options share one."""
    with Provider() as provider, RunningGuard(provider.url) as guard:
        yield provider, guard


@pytest.fixture
def provider(shared):
    provider = shared[0]
    provider.play("ok")
    provider.requests.clear()
    return provider


@pytest.fixture
def guard(shared, provider):
    """With an empty journal. A last call marks the point at which all earlier ones have been written."""
    guard = shared[1]
    guard.ask(model="marker")
    wait_for(lambda: any(record["model"] == "marker" for record in guard.records()))
    guard.journal.unlink()
    provider.requests.clear()
    return guard
