"""What steps and alerts share: URLs, headers, `env:NAME` and commands."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from breaker.alerts.labels import host_of
from breaker.files import read_regular
from breaker.settings import Secret
from turnwatch.config.entry import Entry

_FROM_ENV = re.compile(r"(?i)((?:bearer|basic|token) )?env:\s*(.*)")
FROM_FILE = "file:"
_LONGEST_URL = 4096
_SHELL_OPERATORS = {"&&", "||", "|", ">", ">>", "2>&1"}


class Unset(Exception):
    """An `env:NAME` has no usable value here. That must not stop a command that does not need it."""


def secret(entry: Entry) -> str:
    """The text itself, or the value of the variable that it names."""
    found = _FROM_ENV.fullmatch(entry.text())
    if not found:
        return entry.text()
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", found[2], re.ASCII):
        entry.fail('expected the name of a variable after "env:", as in "env:DISCORD_WEBHOOK".')
    entry.reading.variables.append(found[2])
    if not (value := os.environ.get(found[2], "").strip()):
        raise Unset(f"the variable {found[2]} is not set")
    return (found[1] or "") + value


def from_env(entry: Entry) -> bool:
    return isinstance(entry.raw, str) and _FROM_ENV.fullmatch(entry.raw.strip()) is not None


class Request:
    """A URL with its headers and body. All are checked, even after one turns out to be unset."""

    def __init__(self, url: Entry, headers: Entry | None, *, needs_topic: bool = False) -> None:
        self._unset: list[str] = []
        self.url = Secret(self._url(url, needs_topic))
        self.headers = tuple(self._header(*item) for item in headers.named().items()) if headers else ()

    def value(self, entry: Entry) -> str:
        try:
            return secret(entry)
        except Unset as unset:
            self._unset.append(str(unset))
            return ""

    def usable(self, entry: Entry, what: str) -> bool:
        """If not, warn. The warning names the host, since `trust` also approves what is dormant today."""
        if self._unset:
            host = f" to {host_of(self.url)}" if self.url.reveal() else ""
            causes = " and ".join(self._unset)
            entry.warn(f"{causes}, so this {what}{host} cannot be sent. Set it where turnwatch runs.")
        return not self._unset

    def _url(self, entry: Entry, needs_topic: bool) -> str:
        url = self._in_file(entry) if entry.text().startswith(FROM_FILE) else self.value(entry)
        if url and not is_url(url):
            return self._reject(entry, "a URL that starts with https:// or http://")
        if url and needs_topic and not urlsplit(url).path.strip("/"):
            return self._reject(entry, "a URL that ends in the topic, like https://ntfy.sh/TOPIC")
        return url

    def _in_file(self, entry: Entry) -> str:
        path = Entry(entry.text().removeprefix(FROM_FILE), entry.key, entry.reading).path()
        entry.reading.secret_files.append(path)
        with suppress(OSError, ValueError):
            if is_url(url := read_regular(path, _LONGEST_URL).decode().strip()):
                return url
        self._unset.append(f"{path} is missing or does not hold a URL")
        return ""

    def _header(self, name: str, entry: Entry) -> tuple[str, Secret]:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            entry.fail("a header's name has only letters, digits and hyphens.")
        value = self.value(entry)
        if not (value.isascii() and value.isprintable()):
            value = self._reject(entry, "one line of ASCII text")
        return name, Secret(value)

    def _reject(self, entry: Entry, wanted: str) -> str:
        if not from_env(entry):
            entry.fail(f'expected {wanted}, or "env:NAME" to read it from a variable.')
        self._unset.append(f"the variable {entry.reading.variables[-1]} does not hold {wanted}")
        return ""


def is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and text.isprintable() and " " not in text


def command(entry: Entry) -> tuple[str, ...]:
    no_shell = (
        'there is no shell. Give the program and each argument as a list, like ["pm2", "flush", "sol"], '
        'or ask for one: ["sh", "-c", "…"].'
    )
    if not isinstance(entry.raw, list) or not entry.raw:
        entry.fail(no_shell)
    program, *rest = entry.items()
    argv = tuple(_at_home(word) for word in (program.text(), *map(_argument, rest)))
    is_whole_line = " " in argv[0] and not os.path.lexists(entry.folder / argv[0])
    if is_whole_line or _SHELL_OPERATORS.intersection(argv):
        entry.fail(no_shell)
    return argv


def _argument(entry: Entry) -> str:
    if type(entry.raw) not in (str, int) or "\0" in str(entry.raw):
        entry.fail("expected one argument as text in quotes.")
    return str(entry.raw)


def _at_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word.startswith("~/") else word
