"""Starting and stopping."""

import httpx
import pytest

from tests.support.command import turnwatch
from tests.wire.guard.frames import TEXT, sends
from tests.wire.guard.running import RunningGuard


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--upstream localhost", "must be an http or https URL"),
        ("--upstream {url}/?key=dummy-key", "no password, query or fragment"),
        ("--port {port}", "the guard's own address"),
        ("--port {busy}", "it is in use"),
        ("--journal guard.txt", ".jsonl or .db"),
        ("--silence 0", "above zero"),
        ("--hold-time soon", "expected a duration"),
        ("--config missing.toml", "missing.toml"),
    ],
)
def test_a_bad_start_says_why(provider, guard, arguments, complaint):
    filled = arguments.format(url=provider.url, port=provider.server_port, busy=guard.url.rpartition(":")[2])
    said = turnwatch("guard", "--upstream", provider.url, "--port", "0", *filled.split(), code=2).stderr
    assert complaint in said
    assert "dummy-key" not in said


def test_sigterm_breaks_an_open_stream_visibly_records_it_and_exits_cleanly(provider):
    provider.play([sends(TEXT, then="hang")])
    with RunningGuard(provider.url) as guard, guard.stream() as response:
        assert guard.stop() == 0
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()
        assert guard.outcomes(1) == ["cancelled"]
