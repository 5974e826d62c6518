"""An agent that is only files, for the tests of the commands."""

import time

from tests.support.night import FAILURES, Night, append

ARMED = """
[agents.sol]
logs = "sol-*.log"

[agents.sol.breaker]
mode = "armed"
reset = [{ archive = "session.json" }]
"""


def armed_config(folder, more=""):
    """It is `./turnwatch.toml` where `folder` is the current one, and so trusted only when it is named."""
    Night(["ok"]).write(folder)
    (folder / "session.json").write_text("[]")
    (folder / "turnwatch.toml").write_text(ARMED + more)
    return folder / "turnwatch.toml"


def log_now(folder, text):
    append(folder / "sol-error.log", f"{time.strftime('%Y-%m-%dT%H:%M:%S')}: {text}\n")


def wedge(folder):
    for turn in range(101, 104):
        log_now(folder, f"[turn {turn}] {FAILURES['context_overflow']}")
