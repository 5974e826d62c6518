"""Load the built-in themes and the user's own, and remember which one was chosen."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from collectors.model.phrases import listed

_HERE = Path(__file__).parent
STYLESHEET = _HERE / "dashboard.tcss"
DEFAULT = "dark"
BUILT_IN = (DEFAULT, "light", "colour-blind")
ROLES = (
    *("background", "surface", "selection", "line"),
    *("text", "muted", "accent", "good", "warning", "critical"),
)


class Palette(Struct, frozen=True):
    name: str
    dark: bool
    colors: Mapping[str, str]  # "#rrggbb" for each of ROLES


def load_palettes(user_dir: Path) -> tuple[dict[str, Palette], list[str]]:
    """Every theme that works, by name, and a sentence about each one that does not."""
    built_in = {name: _read(_HERE / f"{name}.toml", {}) for name in BUILT_IN}
    palettes = dict(built_in)
    problems = []
    try:
        paths = sorted(path for path in user_dir.iterdir() if path.suffix == ".toml")
    except FileNotFoundError:
        paths = []
    except OSError as error:
        return palettes, [f"The themes in {user_dir} were not loaded: {error.strerror}."]
    for path in paths:
        try:
            palettes[path.stem] = _read(path, built_in)
        except OSError as error:
            problems.append(f"The theme {path} was not loaded: {error.strerror}.")
        except (ValueError, RecursionError) as error:
            problems.append(f"The theme {path} was not loaded: {error}.")
    return palettes, problems


def _read(path: Path, bases: Mapping[str, Palette]) -> Palette:
    # The name becomes a CSS class and an entry in the command palette.
    if not re.fullmatch(r"[A-Za-z0-9_-]+", path.stem):
        raise ValueError("use only letters, digits, - and _ in its name")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    data = tomllib.loads(path.read_text(encoding="utf-8"))
    if unknown := sorted(data.keys() - {"base", "dark", "colors"}):
        raise ValueError(f"{unknown[0]} is not a key; the keys are base, dark and [colors]")
    base = bases.get(str(data.get("base", DEFAULT)))
    if bases and base is None:
        raise ValueError(f"base must be one of {listed(BUILT_IN)}")
    dark = data.get("dark", base.dark if base else True)
    if not isinstance(dark, bool):
        raise ValueError("dark must be true or false")
    return Palette(path.stem, dark, {**(base.colors if base else {}), **_colors(data.get("colors", {}))})


def _colors(table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise ValueError("colors must be a table, written [colors]")
    for role, color in table.items():
        if role not in ROLES:
            raise ValueError(f"colors.{role} is not a colour; the colours are {listed(ROLES)}")
        if not (isinstance(color, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", color)):
            raise ValueError(f'colors.{role} must look like "#74aef6"')
    return table


def read_choice(choice_file: Path) -> str | None:
    try:
        return choice_file.read_text(encoding="utf-8").strip() if choice_file.is_file() else None
    except (OSError, ValueError):
        return None


def save_choice(choice_file: Path, name: str) -> bool:
    """Whether it could be written."""
    with suppress(OSError):
        choice_file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        choice_file.write_text(f"{name}\n", encoding="utf-8")
        return True
    return False
