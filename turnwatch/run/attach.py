"""`python -m turnwatch.run.attach STATE PID`: how the tap in a worker of PM2's cluster mode gets a recorder."""

import sys
from pathlib import Path

from turnwatch.run.launch import pm2_settings, start_recorder

if __name__ == "__main__":
    state, pid = sys.argv[1:]
    print(start_recorder(Path(state), pm2_settings()["name"], "node", int(pid), is_chosen=True))
