import pytest

from breaker.settings import PresetStep
from collectors.model.spec import AgentSpec
from turnwatch.config.load import load_config
from turnwatch.config.model import Config
from turnwatch.config.save import save_steps
from turnwatch.config.trust import describe
from turnwatch.errors import UserError


def text(agent, step):
    return f"[agents.sol]\n{agent}\n[agents.sol.breaker]\nreset = [{{ {step} }}]"


@pytest.mark.parametrize("spelling", ["claude-code", "Claude Code", "claude_code", "claude"])
def test_a_harness_is_a_source_of_its_own_and_true_means_its_preset(load, path, spelling):
    (agent,) = load(text(f'harness = "{spelling}"\nproject = "shop"', "preset = true")).agents
    shop = path.with_name("shop")
    assert agent.spec == AgentSpec("sol", harness="claude-code", project=shop, workspace=shop)
    assert agent.breaker.reset == (PresetStep("claude-code"),)


def test_an_agent_under_pm2_may_name_a_preset_and_trust_says_where_it_acts(load, home):
    config = load(text('harness_home = "~/h"', 'preset = "hermes", timeout = "2m"'))
    assert (config.agents[0].spec.pm2, config.agents[0].breaker.reset) == (
        "sol",
        (PresetStep("hermes", 120),),
    )
    said = "\n".join(describe(config))
    assert "clear the Hermes Agent session" in said
    assert str(home / "h") in said


def test_only_the_host_of_opencodes_server_is_shown(load):
    config = load(text('harness = "opencode"', 'preset = true, server = "http://127.0.0.1:1/s3cr3t"'))
    assert config.agents[0].breaker.reset[0].server.url.reveal().endswith("s3cr3t")
    assert "127.0.0.1" in describe(config)[0]
    assert "s3cr3t" not in describe(config)[0]


@pytest.mark.parametrize(
    ("agent", "step", "complaint"),
    [
        ('harness = "hermez"', "preset = true", "Did you mean hermes"),
        ("", "preset = true", "has no harness"),
        ("", "preset = false", "expected one of"),
        ('harness = "pi"', 'preset = "hermes"', "harness is pi"),
        ('harness = "pi"', 'preset = true, server = "http://127.0.0.1:1"', "only opencode"),
        ('project = "shop"', 'pm2 = "restart"', "Add harness"),
    ],
)
def test_a_mistake_is_named(load, agent, step, complaint):
    with pytest.raises(UserError, match=complaint):
        load(text(agent, step))


def test_a_found_agents_preset_is_saved_with_where_it_was_found(home):
    shop = home / "shop"
    found = AgentSpec("pi:shop", harness="pi", harness_home=home / ".pi/agent", project=shop, workspace=shop)
    save_steps(Config(), found, [PresetStep("pi")])
    config = load_config(None)
    assert (config.agents[0].spec, config.agents[0].breaker.reset) == (found, (PresetStep("pi"),))
    assert config.discover
