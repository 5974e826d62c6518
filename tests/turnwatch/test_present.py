"""What the commands that read once say about the present."""

import time

from tests.support.command import reported, turnwatch


def agent_with(folder, lines, *, last_ago_s=0, more=""):
    moments = (time.gmtime(time.time() - last_ago_s - 15 * back) for back in reversed(range(len(lines))))
    stamped = (
        f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', at)} {line}\n" for at, line in zip(moments, lines, strict=True)
    )
    (folder / "sol.log").write_text("".join(stamped))
    (config := folder / "own.toml").write_text(f'[agents.sol]\nlogs = "sol.log"\n{more}\n')
    return config


GOOD = "reply finish_reason=tool_calls prompt_tokens=900 completion_tokens=90 tool_calls=1"


def test_check_and_report_see_a_stall_after_a_tool_call(tmp_path):
    config = agent_with(tmp_path, [GOOD] * 10, last_ago_s=720)
    assert "Stall" in turnwatch("check", "--config", config, code=2).stdout
    assert [one["kind"] for one in reported("--config", config)["sol"]["incidents"]] == ["stall"]


def test_an_error_that_no_rule_knows_is_a_failed_call_and_is_quoted_masked(tmp_path):
    key = "gsk_" + "aB3dE5gH7jK9" * 3
    config = agent_with(tmp_path, [GOOD, f"ERROR LLM call failed: the moon is wrong for {key}"])
    said = turnwatch("check", "--config", config, code=1).stdout
    assert "The last call failed" in said
    assert "the moon is wrong for [hidden]" in said
    assert "the moon is wrong" in " ".join(turnwatch("report", "--config", config).stdout.split())


def test_arming_warns_where_no_good_call_has_shown(tmp_path):
    steps = '[agents.sol.breaker]\nreset = [{ archive = "session.json" }]'
    for lines, warns in ((["wake failed: prompt is too long"], True), ([GOOD], False)):
        config = agent_with(tmp_path, lines, more=steps)
        assert (
            "never shown a good call" in turnwatch("breaker", "arm", "sol", "--config", config).stderr
        ) is warns
