import json
import re

from hypothesis import given
from hypothesis import strategies as st

from breaker.alerts import formats
from breaker.alerts.notice import Notice
from breaker.alerts.queue import QueuedAlert
from breaker.settings import Secret

URL = Secret("https://chat.example/sub/topic?thread_id=7")
LOOP = QueuedAlert(
    Notice("my_bot", "k", "critical", "Death loop", "Too long.", 198_000, 200_000, "Reset it."), 0
)
TEXT = "🔴 my_bot: Death loop\nToo long.\nContext: 198,000 of 200,000 tokens (99%)\nNext: Reset it."
PIECES = [
    "@everyone",
    "<@1>",
    "<!here>",
    "[a](https://b)",
    "**",
    "__",
    "`",
    "\\",
    "&",
    "🙂",
    "\n# ",
    "\x1b[2J",
    "\ud83d",
]
hostile = st.builds(str.__mul__, st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([1, 900]))


def test_discord_gets_the_agent_the_cause_the_tokens_and_the_next_step():
    post = formats.discord(URL, LOOP, 0)
    assert (post.json["content"], post.json["allowed_mentions"]) == (TEXT, {"parse": []})
    assert post.url.reveal().endswith("/sub/topic?thread_id=7&wait=true")


def test_ntfy_gets_json_at_its_root():
    post = formats.ntfy(URL, LOOP, 0)
    assert post.url == Secret("https://chat.example/sub/?thread_id=7")
    assert (post.json["topic"], post.json["priority"]) == ("topic", 5)
    assert f"{post.json['title']}\n{post.json['message']}" == TEXT


def test_unknown_tokens_are_not_zero():
    fields = formats.as_json(QueuedAlert(Notice("sol", "k", "info", "Hello", "There."), 0), 0)
    assert (fields["tokens"], fields["text"]) == (None, "🔵 sol: Hello\nThere.")


def test_a_late_alert_says_when_it_was_raised():
    assert formats.slack(URL, LOOP, 3600).json["text"] == f"{TEXT}\nDelayed: this was raised at 00:00."


@given(hostile, hostile, hostile)
def test_no_text_pings_formats_or_outgrows_a_limit(agent, title, body):
    alert = QueuedAlert(Notice(agent, "k", "warning", title, body, advice="Reset it."), 0)
    content = formats.discord(URL, alert, 0).json["content"]
    slack = formats.slack(URL, alert, 0).json["text"]
    ntfy = formats.ntfy(URL, alert, 0).json
    assert len(content.encode("utf-16-le")) // 2 <= 2000
    assert len(slack) < 4000
    assert len(ntfy["message"].encode()) < 4096
    assert len(ntfy["title"].encode()) < 1024
    assert not re.search(r"[*`\[<#]|__", re.sub(r"\\.", "", content))
    assert not re.search("[<>]", slack)
    for text in (content, slack, ntfy["message"], formats.as_json(alert, 0)["text"]):
        assert text.endswith("Next: Reset it.")
        assert not re.search("@everyone|<@1|<!here|://|\x1b", text)
        assert json.dumps(text, ensure_ascii=False).encode()
