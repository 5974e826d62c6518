"""Make text from outside safe to show and to store."""

from collectors.model.patterns import lazy
from collectors.model.random_tokens import HIDDEN, mask_random_tokens

EXCERPT_CHARS = 1_200

_ESCAPES = lazy(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-Z\\-_])")
# C0 and C1 controls but newline and tab, bidirectional overrides, and halves of surrogate pairs.
_CONTROLS = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BACKTICKS = lazy("`+")
# Looking for each of these in turn takes a fraction of the time of one pattern.
_SECRET_HINTS = (
    *("sk-", "aiza", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "xox", "akia", "eyj", "bearer", "basic "),
    *("key", "secret", "cookie", "passw", "://", "authoriz"),
)
_ONE_TOKEN = lazy(r"token\b")
_SECRETS = lazy(
    r"""(?x)
      \b(?:sk-|gh[pousr]_|xox[a-z]-|AIza|AKIA|eyJ)[\w.*-]{12,}
    | (?P<cookies>(?i:cookies?)\\?["']?\s?[:=]\s?\[?\s?\\?["']?) [\w.-]+=[^\s"';\\]*(?:;\ ?[^\s"';\\]+)*
    | (?P<label>
          (?i:\b(?:bearer|basic)\ )(?=\S{12})
        | (?i:authorization\\?["']?\s?[:=]\s?\\?["']?(?:bot|token|key|api-?key)\ )
        | (?i:--[a-z-]{0,20}(?:key|secret|password|token)\ ["']?)(?=[^\s"',&\\-][^\s"',&\\]{7})
        | (?i:api\ key:\ )(?=[^\s"',&\\]{0,40}\d)(?=[^\s"',&\\]{8})
        | (?i:(?:(?:api|access|private)[_-]?key|[?&]key|secret(?:_?key)?|passw(?:or)?d|token|cookie)
          \\?["']?\s?[:=]\s?\\?["']?)(?=[^\s"',&\\]{6})
        | /api/(?:v\d+/)?webhooks/ | hooks\.slack\.com/ | api\.telegram\.org/bot
      ) [^\s"',&\\]+
    | (?P<scheme>://)[^\s/:@]*:[^\s/@]+(?=@)
    """
)


def printable(text: str) -> str:
    """Drop everything that a terminal would obey. Newlines stay, and tabs become spaces."""
    if text.isprintable():
        return text
    return _CONTROLS.sub("", _ESCAPES.sub("", text)).replace("\t", "    ")


def one_line(text: str, limit: int = 200) -> str:
    return shorten(" ".join(printable(text[: limit * 8]).split()), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def inline_code(text: str) -> str:
    """As Markdown, whatever backticks it holds."""
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence} {text} {fence}" if "`" in (text[:1], text[-1:]) else f"{fence}{text}{fence}"


def mask_secrets(text: str) -> str:
    """Hide API keys, tokens, passwords, cookies and webhook addresses, by their labels and by their shape."""
    lowered = text.lower()
    if any(map(lowered.__contains__, _SECRET_HINTS)) or _ONE_TOKEN.search(lowered):
        text = _SECRETS.sub(
            lambda found: f"{found[found.lastgroup] if found.lastgroup else ''}{HIDDEN}", text
        )
    return mask_random_tokens(text)


def excerpt(text: str) -> str:
    """A record as it is kept for evidence."""
    return shorten(mask_secrets(printable(text[: EXCERPT_CHARS + 200])), EXCERPT_CHARS)
