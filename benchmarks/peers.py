"""Find the programs that turnwatch is measured against, or install them into the cache."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.bench import Void


def lnav(cache: Path) -> Path:
    prefix = cache / "lnav"
    install = ["micromamba", "create", "--yes", "--channel", "conda-forge", "--prefix", str(prefix)]
    return _program(prefix / "bin/lnav", [*install, "lnav=0.13"])


def ccusage(cache: Path) -> Path:
    prefix = cache / "ccusage"
    install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", str(prefix)]
    return _program(prefix / "node_modules/.bin/ccusage", [*install, "ccusage@20.0.24"])


def _program(installed: Path, install: list[str]) -> Path:
    if found := shutil.which(installed.name):
        return Path(found)
    if not installed.exists():
        if not shutil.which(install[0]):
            raise Void(f"{installed.name} is not on PATH, nor is {install[0]} to install it with")
        done = subprocess.run(install, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Void(f"{installed.name} could not be installed: {done.stderr[-300:]}")
    return installed
