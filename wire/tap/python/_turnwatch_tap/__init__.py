"""The tap for Python. It runs inside the agent, copies the bytes of model calls, and judges nothing.

It uses only the standard library of Python 3.9, imports no client itself, and never lets an error of its own
reach the agent.
"""

from __future__ import annotations

import os
import sys

from . import channel, clients

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Finder:
    """Finds no module itself. It has each client hooked once that has been imported."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in clients.HOOKS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next((spec for spec in specs if spec is not None), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec

    def invalidate_caches(self) -> None:
        pass


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        clients.hook(module)


def start() -> None:
    app, _, address = os.environ.get("TURNWATCH_TAP", "").partition(":")
    # An app that the agent starts through PM2 inherits the variable, and is another agent.
    if not address or app != os.environ.get("pm_id", ""):  # noqa: SIM112 - PM2's spelling
        return
    channel.open_to(address)
    sys.meta_path.insert(0, _Finder())
    for name in clients.HOOKS.keys() & sys.modules.keys():
        clients.hook(sys.modules[name])
