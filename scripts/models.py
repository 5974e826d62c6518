"""Write the table of context windows: uv run --with litellm --with genai-prices python -m scripts.models

LiteLLM's limits on the input come first, and genai-prices fills the gaps. Only the makers' own hosted models
are taken, because a model that somebody serves at home has whatever window its server was given.
"""

import json
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import distribution, version
from pathlib import Path

from collectors.health import windows

_IN_LITELLM = {"anthropic", "openai", "gemini", "xai", "deepseek", "mistral", "moonshot", "zai", "minimax"}
_IN_GENAI_PRICES = {
    "anthropic",
    "openai",
    "google",
    "x-ai",
    "deepseek",
    "mistral",
    "moonshotai",
    "zai",
    "minimax",
}
_NOT_WANTED = (
    "ft:",
    "gemma",
    "gpt-oss",
    "embed",
    "moderation",
    "tts",
    "transcribe",
    "image",
    "whisper",
    "lyria",
)


def _from_litellm() -> Iterator[tuple[str, int]]:
    path = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    for name, model in json.loads(Path(str(path)).read_bytes()).items():
        if model.get("litellm_provider") in _IN_LITELLM and model.get("mode") in ("chat", "responses"):
            yield name, model.get("max_input_tokens")


def _from_genai_prices() -> Iterator[tuple[str, int]]:
    for provider in import_module("genai_prices.data").providers:
        if provider.id in _IN_GENAI_PRICES:
            yield from ((model.id, model.context_window) for model in provider.models)


def main() -> None:
    table: dict[str, int] = {}
    for source in (_from_litellm(), _from_genai_prices()):
        # The shortest name first, so that a plain name outranks its dated versions.
        for name, window in sorted(source, key=lambda one: len(one[0])):
            if window and not any(word in name.lower() for word in _NOT_WANTED):
                table.setdefault(windows.plain_name(name), int(window))
    table = {name: window for name, window in table.items() if not name.isalpha()}  # such as `chat`
    credit = (
        f"LiteLLM {version('litellm')} and genai-prices {version('genai-prices')}, both under the MIT licence"
    )
    lines = [f"# Context windows in tokens. scripts/models.py writes this from {credit}."]
    lines += [f"{json.dumps(name)} = {window:_}" for name, window in sorted(table.items())]
    Path(windows.__file__).with_name("models.toml").write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
