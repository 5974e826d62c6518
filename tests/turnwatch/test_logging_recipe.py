"""The code in docs/profiles.md, run as it is printed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import reported, turnwatch
from tests.support.night import FAILURES, incidents, kinds, read
from turnwatch.doctor.gaps import RECOMMENDED_LINE

PAGE = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def reply(finish_reason, reasoning, output, **more):
    usage = {"prompt_tokens": 9_000, "reasoning_tokens": reasoning, "output_tokens": output}
    return {"context_window": 200_000, **usage, **more} | (
        {"finish_reason": finish_reason} if finish_reason else {}
    )


NIGHT = [
    ("ok", reply("stop", 300, 320, text="Yesterday's error was: Prompt is too long")),
    ("ok", reply("tool_calls", 100, 140, tool_calls=[{"name": "shell", "arguments": {"command": "ls"}}])),
    ("premature_end", reply(None, 536, 536)),
    ("reasoning_only", reply("stop", 700, 700)),
    ("reasoning_exhausted", reply("length", 32_000, 32_000)),
    ("empty_response", reply("stop", 0, 0)),
    ("truncated", reply("length", 100, 4_096, text="First,")),
    ("rate_limited", {"error": FAILURES["rate_limited"]}),
    *[("context_overflow", {"error": FAILURES["context_overflow"]})] * 3,
]
CALLS = [{"turn": turn, **call} for turn, (_, call) in enumerate(NIGHT, 1)]


def in_python():
    Path("agent.py").write_text(blocks("python")[0] + "".join(f"record(**{call!r})\n" for call in CALLS))
    return [sys.executable, "agent.py"]


def in_typescript():
    tsx = Path(shutil.which("tsx") or "").resolve()
    modules = next((folder for folder in tsx.parents if (folder / "better-sqlite3").is_dir()), None)
    if modules is None:
        pytest.skip("tsx and better-sqlite3 are not installed: npm install --global tsx better-sqlite3@12")
    Path("node_modules").symlink_to(modules)
    Path("agent.mts").write_text(blocks("typescript")[0] + f"{json.dumps(CALLS)}.forEach(record);\n")
    return ["tsx", "agent.mts"]


@pytest.mark.parametrize("written", [in_python, in_typescript])
def test_the_line_and_the_table_each_tell_every_outcome_apart(written, tmp_path):
    log, journal = tmp_path / "agent.log", tmp_path / "journal.db"
    Path("journal.sql").write_text(blocks("sql")[0])
    log.write_bytes(subprocess.run(written(), stdout=subprocess.PIPE, check=True).stdout)

    assert json.loads(log.read_text().splitlines()[0]).keys() == json.loads(RECOMMENDED_LINE).keys()
    for paths in ([log], [journal], [log, journal]):
        view = read(*paths)
        assert kinds(view) == [kind for kind, _ in NIGHT], paths
        assert incidents(view) == ["death_loop"]
        assert (view.context.tokens, view.context.window) == (9_000, 200_000)
    assert "cannot be known" not in turnwatch("doctor", log).stdout
    assert "shell" in turnwatch("turn", 2, journal).stdout


def test_the_page_shows_the_line_that_doctor_recommends_and_its_reset_line_is_understood():
    call, reset = blocks("json")
    assert call.strip() == RECOMMENDED_LINE
    cuts = [call.replace(":36Z", f":{second}Z") for second in (36, 46, 55)]
    Path("sol.log").write_text("".join([*cuts, reset]))
    assert [incident["kind"] for incident in reported("sol.log")["sol"]["incidents"]] == ["false_reset"]
