import socket
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.command import turnwatch, watcher
from tests.support.night import Night
from tests.support.waiting import wait_for
from tests.turnwatch.metrics.scraping import events, scrape, url_of
from tests.turnwatch.sol import armed_config, wedge
from turnwatch.metrics.server import MAX_CONNECTIONS

METRICS = ("--metrics", "127.0.0.1:0")


def test_it_counts_the_past_and_the_present_and_only_reads(tmp_path):
    folder = Night(["ok"] * 4).write(tmp_path / "sol")
    with watcher(folder, *METRICS) as watching:
        assert scrape(watching)[events("ok")] == 4
        wedge(folder)
        wait_for(lambda: scrape(watching)[events("context_overflow")] == 3)
        url = url_of(watching)
        assert httpx.post(url).status_code == 501
        assert httpx.get(url.replace("metrics", "reset")).status_code == 404
        assert httpx.head(url).headers["content-type"].startswith("text/plain; version=0.0.4")
    assert watching.process.returncode == 0
    assert "GET" not in watching.said


def test_the_first_count_of_a_long_log_is_its_whole_count(tmp_path):
    night = Night(["ok"] * 3_000)
    chatter = b"listening on port 8080, all is well\n" * 100
    (tmp_path / "sol.log").write_bytes(chatter.join(night.out))
    with watcher(tmp_path, *METRICS) as watching:
        assert wait_for(lambda: scrape(watching).get(events("ok"))) == 3_000


def test_scrapers_that_hang_delay_no_reset_and_no_exit(tmp_path):
    config = armed_config(tmp_path)
    with ExitStack() as hanging, watcher("--config", config, *METRICS) as watching:
        address = ("127.0.0.1", httpx.URL(url_of(watching)).port)
        for _ in range(MAX_CONNECTIONS + 2):
            hanging.enter_context(socket.create_connection(address))
        wedge(tmp_path)
        wait_for(lambda: not Path("session.json").exists())
    assert watching.process.returncode == 0
    assert "Traceback" not in watching.said


def test_every_connection_gives_its_place_back(tmp_path):
    with watcher(Night(["ok"]).write(tmp_path / "sol"), *METRICS) as watching, httpx.Client() as client:
        assert all(client.get(url_of(watching)).is_success for _ in range(MAX_CONNECTIONS + 2))


@pytest.mark.parametrize("address", ["9464", ":9464", "127.0.0.1:99999", "http://127.0.0.1:9464"])
def test_a_bad_address_shows_a_good_one(address):
    assert "like 127.0.0.1:9464" in turnwatch("watch", "--metrics", address, code=2).stderr


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        said = turnwatch("watch", "--metrics", address, code=2).stderr
    assert f"{address}: Address already in use" in said
