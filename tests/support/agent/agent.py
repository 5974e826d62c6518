"""A small always-on agent, to be run under PM2 in a folder of its own.

It wakes every PAUSE seconds and streams a reply from BASE_URL. It has the two classic faults: it takes
three blank replies for a stuck model, and it reloads its session and its notes however large they are.
"""

import json
import os
import sqlite3
import sys
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from pathlib import Path

SESSION, NOTES, INBOX = Path("session.json"), Path("STATE.md"), Path("inbox.txt")


def ask(messages):
    body = {"model": "toy", "stream": True, "stream_options": {"include_usage": True}, "messages": messages}
    request = urllib.request.Request(
        os.environ["BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer dummy"},
    )
    reply = {"finish_reason": None, "text": "", "reasoning": "", "usage": {}}
    with urllib.request.urlopen(request, timeout=30) as response:
        for line in response:
            if line.startswith(b"data: {"):
                chunk = json.loads(line[6:])
                reply["usage"] = chunk.get("usage") or reply["usage"]
                for choice in chunk["choices"]:
                    reply["finish_reason"] = choice.get("finish_reason") or reply["finish_reason"]
                    reply["text"] += choice["delta"].get("content") or ""
                    reply["reasoning"] += choice["delta"].get("reasoning_content") or ""
    return reply


def wake(journal, turn):
    """Returns whether the reply was blank."""
    session = json.loads(SESSION.read_text()) if SESSION.exists() else []
    if INBOX.exists():
        text = INBOX.read_text()
        session.append(json.loads(text) if text.startswith("{") else {"role": "user", "content": text})
        SESSION.write_text(json.dumps(session))
        INBOX.unlink()
    notes = NOTES.read_text() if NOTES.exists() else ""
    row = {"turn": turn}
    try:
        reply = ask(
            [{"role": "system", "content": notes}, *session, {"role": "user", "content": "Carry on."}]
        )
    except urllib.error.HTTPError as error:
        body = error.read().decode()
        row["error"] = "Prompt is too long" if "context_length" in body else f"HTTP {error.code} {body}"
        print(f"wake {turn} failed: {row['error']}", file=sys.stderr)
    else:
        usage = reply.pop("usage")
        row |= reply | {name: usage.get(name) for name in ("prompt_tokens", "completion_tokens")}
        print(
            f"wake {turn} finish_reason={row['finish_reason']} prompt_tokens={row['prompt_tokens']}"
            f" completion_tokens={row['completion_tokens']} text_chars={len(row['text'])}"
        )
        SESSION.write_text(json.dumps([*session, {"role": "assistant", "content": row["text"]}]))
    row["ended_at"] = datetime.now(UTC).isoformat()
    with journal:
        journal.execute(
            f"INSERT INTO turns ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )
    return row.get("text") == ""


def main():
    journal = sqlite3.connect("journal.db")
    journal.execute("PRAGMA journal_mode = WAL")
    journal.execute(
        "CREATE TABLE IF NOT EXISTS turns (turn INTEGER, ended_at TEXT, finish_reason TEXT,"
        " prompt_tokens INTEGER, completion_tokens INTEGER, text TEXT, reasoning TEXT, error TEXT)"
    )
    print("awake, context_window=200000")
    blanks = 0
    while True:
        turn = 1 + journal.execute("SELECT count(*) FROM turns").fetchone()[0]
        blanks = blanks + 1 if wake(journal, turn) else 0
        if blanks:
            print(f"wake {turn}: reasoning only, no answer ({blanks}/3)", file=sys.stderr)
        if blanks == 3:
            SESSION.write_text("[]")
            print(f"wake {turn}: the model is stuck, context reset", file=sys.stderr)
            blanks = 0
        time.sleep(float(os.environ.get("PAUSE", "0.5")))


if __name__ == "__main__":
    main()
