"""What crosses the guard, in both directions."""

import gzip
import http.client
import json
import socket
import threading
import zlib
from contextlib import closing

import pytest

from benchmarks.guard import intact_streams
from tests.support.waiting import TIMEOUT_S, wait_for
from tests.wire.guard.frames import DONE, STOP, TEXT, THINK, WHOLE, sends
from tests.wire.guard.running import PATHS, RunningGuard


def raw_status(guard, target, headers):
    """httpx would tidy the target."""
    with closing(http.client.HTTPConnection(guard.url.removeprefix("http://"))) as connection:
        connection.request("GET", target, headers=headers)
        return connection.getresponse().status


def test_the_client_gets_the_headers_and_bytes_of_the_good_attempt_only(provider, guard):
    provider.play(
        [sends(THINK, headers={"X-Request-Id": "bad"}), sends(WHOLE, headers={"X-Request-Id": "good"})]
    )
    response, body, ended = guard.ask()
    assert (response.headers["x-request-id"], body, ended) == ("good", WHOLE, True)


def test_text_goes_out_before_the_stream_ends(provider, guard):
    seen = threading.Event()

    def step(exchange):
        sends(THINK, TEXT, then="drop")(exchange)
        if seen.wait(TIMEOUT_S):
            exchange.send_chunk(STOP)

    provider.play([step])
    with guard.stream() as response:
        chunks = response.iter_bytes()
        assert next(chunks) == THINK + TEXT
        seen.set()
        assert b"".join(chunks) == STOP


def test_a_cut_after_text_is_an_error_frame_and_a_broken_connection(provider, guard):
    provider.play([sends(TEXT, TEXT[:-9], then="drop")])
    _, body, ended = guard.ask()
    assert "torn" in json.loads(body.removeprefix(TEXT + b"data: "))["error"]["message"]
    assert not ended


def test_an_error_reply_to_a_retry_reaches_the_client_as_it_is(provider, guard):
    provider.play("cut,429,ok")
    response, body, _ = guard.ask()
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    assert json.loads(body)["error"]["code"] == "rate_limit_exceeded"
    assert guard.outcomes(2) == ["premature_end", "rate_limited"]


def test_a_connection_that_drops_before_any_reply_is_tried_again_for_streams_only(provider, guard):
    provider.play([lambda exchange: exchange.drop(), "ok", "cut", "ok"])
    assert guard.ask()[0].status_code == 200
    assert guard.ask(stream=False)[0].status_code == 502
    assert guard.outcomes(3) == ["network_error", "ok", "network_error"]


@pytest.mark.parametrize("fields", [{"background": True}, {"conversation": "conv_1"}])
def test_a_response_that_the_server_keeps_is_never_asked_for_twice(provider, guard, fields):
    provider.play("cut,ok")
    assert not guard.ask("responses", **fields)[2]
    assert len(provider.requests) == 1


def test_a_compressed_request_is_repeated_as_it_came(provider, guard):
    provider.play([lambda exchange: exchange.drop(), sends(WHOLE)])
    body = gzip.compress(b'{"model": "packed", "stream": true}')
    response = guard.http.post(PATHS["chat"], content=body, headers={"Content-Encoding": "gzip"})
    assert response.content == WHOLE
    assert [request.body for request in provider.requests] == [body, body]
    assert guard.records(1)[0]["model"] == "packed"


def test_a_provider_that_sends_no_headers_is_asked_again_after_the_silence(provider):
    answered = threading.Event()
    provider.play([lambda exchange: answered.wait(TIMEOUT_S), sends(WHOLE)])
    with RunningGuard(provider.url, "--silence", "1s") as guard:
        assert guard.ask()[1] == WHOLE
        answered.set()
        assert [record["broke"] for record in guard.records(2)] == ["no_reply", None]


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ],
)
def test_a_compressed_stream_is_guarded_too(provider, guard, name, compress):
    provider.play([sends(compress(data), headers={"Content-Encoding": name}) for data in (THINK, WHOLE)])
    assert guard.ask()[1] == WHOLE
    assert provider.requests[0].headers.get_all("Accept-Encoding") == ["identity"]


def test_an_unknown_compression_is_untouched(provider, guard):
    provider.play([sends(b"\x01\x02", headers={"Content-Encoding": "odd"})])
    response, body, ended = guard.ask()
    assert (response.headers["content-encoding"], body, ended) == ("odd", b"\x01\x02", True)


def test_geminis_json_array_is_recorded_and_untouched(provider, guard):
    array = json.dumps([{"candidates": [{"content": {"parts": [{"text": "Hm", "thought": True}]}}]}]).encode()
    provider.play([sends(array, headers={"Content-Type": "application/json"})])
    assert guard.http.post(PATHS["gemini"].partition("?")[0], json={}).content == array
    assert (guard.outcomes(1), len(provider.requests)) == (["premature_end"], 1)


def test_other_requests_pass_with_no_hop_by_hop_headers_and_no_cookie_jar(provider, guard):
    headers = {"Set-Cookie": "a=1", "Keep-Alive": "timeout=1", "Location": provider.url + "/elsewhere"}
    provider.play([lambda exchange: exchange.send_whole(307, b"moved", headers)])
    hop = {"Connection": "x-hop", "X-Hop": "1", "Proxy-Authorization": "dummy", "Authorization": "dummy"}
    response = guard.http.get("/v1/a%2Fb?x=%20", headers=hop)
    guard.http.cookies.clear()
    assert raw_status(guard, "//v1/models", {}) == 307

    assert (response.status_code, response.content) == (307, b"moved")
    assert "keep-alive" not in response.headers
    first, second = provider.requests
    assert (first.target, first.headers["Host"]) == ("/v1/a%2Fb?x=%20", provider.url.removeprefix("http://"))
    assert [name for name in hop if name in first.headers] == ["Authorization"]
    assert "Cookie" not in second.headers


@pytest.mark.parametrize("megabytes", [5, 66])
def test_a_large_request_arrives_whole_and_is_repeated_only_if_it_was_kept(provider, guard, megabytes):
    provider.play([sends(THINK, then="end_stream"), sends(WHOLE)])
    _, _, ended = guard.ask(prompt="x" * (megabytes << 20))
    assert ended == (megabytes == 5)
    assert [len(request.json["prompt"]) >> 20 for request in provider.requests] == [megabytes] * (1 + ended)


@pytest.mark.parametrize(
    ("target", "headers", "status"),
    [
        ("/v1/models", {"Host": "rebound.example"}, 403),
        ("/v1/models", {"Host": "localhost.example"}, 403),
        ("/v1/models", {"Origin": "https://page.example"}, 403),
        ("/v1/models", {"Origin": "null"}, 403),
        ("/v1/models", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("{provider}/v1/models", {}, 400),
        ("/v1/%2e%2e/admin", {}, 400),
        ("/v1/responses", {"Connection": "Upgrade", "Upgrade": "websocket"}, 426),
    ],
)
def test_browsers_and_other_destinations_are_refused(provider, guard, target, headers, status):
    assert raw_status(guard, target.format(provider=provider.url), headers) == status
    assert provider.requests == []


@pytest.mark.parametrize("frames", [(THINK,), (THINK, TEXT)], ids=["held", "flowing"])
def test_when_the_client_leaves_the_upstream_request_ends(provider, guard, frames):
    provider.play([sends(*frames, then="hang")])
    with closing(http.client.HTTPConnection(guard.url.removeprefix("http://"))) as connection:
        connection.request("POST", PATHS["chat"], '{"stream": true}')
        wait_for(lambda: provider.requests)
    wait_for(lambda: provider.requests[0].client_left)
    assert (guard.outcomes(1), len(provider.requests)) == (["cancelled"], 1)


def test_streams_side_by_side_are_not_mixed(provider, guard):
    assert intact_streams(provider, guard.url, 20) == 20


def test_silence_is_a_cut_before_the_finish_reason_and_an_end_after_it(provider):
    provider.play(["hang", sends(TEXT + STOP, then="hang")])
    with RunningGuard(provider.url + "/proxy/", "--silence", "1s") as guard:
        assert guard.ask()[1:] == (TEXT + STOP, True)
        assert [record["broke"] for record in guard.records(2)] == ["silent", None]
    assert provider.requests[0].target == "/proxy/v1/chat/completions"


def test_past_the_hold_time_reasoning_flows(provider):
    provider.play([sends(THINK, then="hang")])
    with RunningGuard(provider.url, "--hold-time", "200ms") as guard, guard.stream() as response:
        assert next(response.iter_bytes()) == THINK


def test_observing_changes_nothing(provider):
    provider.play([sends(THINK, DONE), sends(THINK, THINK[:9], then="drop")])
    with RunningGuard(provider.url, "--observe") as guard:
        assert guard.ask()[1:] == (THINK + DONE, True)
        assert guard.ask()[1:] == (THINK + THINK[:9], False)
        assert [record["broke"] for record in guard.records(2)] == ["closed", "torn"]
    assert len(provider.requests) == 2


def test_an_upstream_that_is_down_is_named_without_the_key():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with RunningGuard(f"http://127.0.0.1:{unused.getsockname()[1]}") as guard:
            for path in (PATHS["gemini"] + "&key=dummy-key", "/v1/models?key=dummy-key"):
                response = guard.http.post(path, json={})
                assert response.status_code == 502
                assert "no reply from 127.0.0.1" in response.text
                assert "dummy-key" not in response.text + guard.said
