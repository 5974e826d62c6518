"""Real SDKs and HTTP clients, with logging off and their base URL in the code."""

import os
import stat
import subprocess
import sys

import pytest
import trustme

from tests.support.marks import slow
from tests.support.provider.server import Provider
from tests.wire.run.running import RUN, client, events, node, output_of, records, wait_for_the_end
from turnwatch.places import state_dir

SDKS = ["openai_chat", "openai_responses", "anthropic", "genai"]
HTTP_CLIENTS = [
    *(("python", name) for name in ("httpx", "urllib")),
    *(("node", name) for name in ("fetch", "http")),
    slow("python", "requests"),
    slow("python", "aiohttp"),
    slow("node", "axios"),
]
STREAMING = [
    *HTTP_CLIENTS,
    *(slow("python", name) for name in (*SDKS, "genai_async")),
    *(slow("node", name) for name in SDKS),
]
RUNTIMES = pytest.mark.parametrize("runtime", ["python", "node"])
SCRIPT = "ok,cut,torn,overflow,tool,quota,think_only,ok"
KINDS = [
    "ok",
    "premature_end",
    "premature_end",
    "context_overflow",
    "ok",
    "quota_exhausted",
    "reasoning_only",
    "ok",
]


@pytest.mark.parametrize(("runtime", "name"), STREAMING)
def test_each_call_is_seen_as_it_was_and_the_client_notices_nothing(provider, runtime, name):
    command = client(runtime, name, provider.url, len(KINDS))
    provider.play(f"{SCRIPT},{SCRIPT}")
    tapped, plain = output_of([*RUN, "--", *command]), output_of(command)
    assert tapped == plain
    sent = [(one.target, one.body, one.headers.items()) for one in provider.requests]
    assert sent[: len(KINDS)] == sent[len(KINDS) :]
    wait_for_the_end()
    seen = events()
    assert [one["kind"] for one in seen] == KINDS
    good = [one for one in seen if one["kind"] == "ok"]
    assert [one["prompt_tokens"] for one in good] == [10_000, 14_000, 17_000]
    assert [one["cached_tokens"] or 0 for one in good] == [0, 11_200, 13_600]
    assert [one["tools"] for one in good] == [[], ["noop"], []]
    assert {(one["agent"], one["proof"]) for one in seen} == {("clients", "observed")}


@pytest.mark.slow
@RUNTIMES
def test_replies_that_are_not_streamed(provider, runtime):
    provider.play("ok,tool,cut,401")
    output_of([*RUN, "--", *client(runtime, "openai_unstreamed", provider.url, 4)])
    wait_for_the_end()
    assert [(one["outcome"], one.get("prompt_tokens")) for one in records()] == [
        ("ok", 10_000),
        ("ok", 11_000),
        ("network_error", None),
        ("auth_error", None),
    ]


@pytest.mark.slow
@RUNTIMES
def test_each_retry_of_an_sdk_is_an_attempt(provider, runtime):
    provider.play("500,429,ok")
    output_of([*RUN, "--", *client(runtime, "openai_retrying", provider.url, 1)])
    wait_for_the_end()
    assert [one["kind"] for one in events()] == ["provider_error", "rate_limited", "ok"]


@pytest.mark.parametrize(
    ("runtime", "name"),
    [slow("python", "anthropic"), ("python", "requests"), slow("node", "openai_chat"), ("node", "http")],
)
def test_calls_over_https(runtime, name, monkeypatch):
    authority, provider = trustme.CA(), Provider("ok,cut")
    provider.use_tls(authority)
    authority.cert_pem.write_to_path("ca.pem")
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(variable, "ca.pem")
    with provider:
        output_of([*RUN, "--", *client(runtime, name, provider.url, 2)])
    wait_for_the_end()
    assert [one["outcome"] for one in records()] == ["ok", "premature_end"]


@pytest.mark.parametrize(("runtime", "name"), HTTP_CLIENTS)
def test_a_provider_that_is_not_there_is_a_network_error(runtime, name):
    with Provider() as gone:
        pass
    output_of([*RUN, "--", *client(runtime, name, gone.url, 1)])
    wait_for_the_end()
    assert [one["outcome"] for one in records()] == ["network_error"]


def test_children_are_tapped_whatever_starts_them(provider):
    both = [client("python", "urllib", provider.url, 1), client("node", "fetch", provider.url, 1)]
    output_of([*RUN, "--name", "pair", "--", "sh", "-c", " && ".join(" ".join(one) for one in both)])
    wait_for_the_end()
    assert [(one["agent"], one["kind"]) for one in events()] == [("pair", "ok")] * 2


def test_other_traffic_is_not_copied(provider):
    posts = {
        "/api/v10/channels/1/messages": '{"content": "Hi"}',
        "/v1/embeddings": '{"model": "e", "input": "Hi"}',
    }
    python = (
        f"import httpx\nfor path, body in {posts}.items(): httpx.post('{provider.url}' + path, content=body)"
    )
    post = f"fetch('{provider.url}' + path, {{method: 'POST', body}})"
    script = f"for (const [path, body] of Object.entries({posts})) {post}"
    for command in ([sys.executable, "-c", python], [node(), "-e", script]):
        output_of([*RUN, "--", *command])
        wait_for_the_end()
    assert len(provider.requests) == 4
    assert records() == []


@RUNTIMES
def test_no_text_reaches_the_disk_and_the_records_are_private(provider, runtime, home):
    def quoting(exchange):
        said = exchange.asked.json["messages"][0]["content"]
        exchange.send_json(
            400, {"error": {"message": f"Invalid value for messages[0]: '{said}' is not allowed"}}
        )

    def echoing_the_key(exchange):
        exchange.send_json(401, {"error": {"message": "Incorrect API key provided: sk-dummy-quokka-key."}})

    provider.play(["ok", quoting, echoing_the_key])
    subprocess.run([*RUN, "--", *client(runtime, "openai_chat", provider.url, 3)], umask=0, check=True)
    wait_for_the_end()
    assert "Invalid value for messages[0]" in records()[1]["error"]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert [
        word for word in (b"xylophone", b"vault", b"quokka", b"All done", b"Planning") if word in stored
    ] == []
    shared = stat.S_IRWXG | stat.S_IRWXO
    assert [path for path in state_dir().rglob("*") if path.stat().st_mode & shared] == []
    assert os.listdir(home / "tmp") == []  # noqa: PTH208
