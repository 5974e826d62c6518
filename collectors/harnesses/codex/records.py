"""The parts of Codex's records that we need. Whatever is `Raw` is passed over without being decoded."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from collectors.harnesses.transcripts.records import Count


class Usage(Struct, gc=False):
    input_tokens: Count = 0  # the cached ones included
    cached_input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None
    total_tokens: Count = 0


class TokenInfo(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None
    model_context_window: Count | None = None

    @property
    def marks_overflow(self) -> bool:
        """After an overflow the running sum is replaced by the size of the window, and nothing else."""
        total = self.total_token_usage
        return total is not None and total.input_tokens == 0 and total.total_tokens > 0


class Failure(Struct, gc=False):
    message: str = ""
    codex_error_info: Any = None

    @property
    def status(self) -> int | None:
        details = self.codex_error_info.values() if isinstance(self.codex_error_info, dict) else ()
        codes = (detail.get("http_status_code") for detail in details if isinstance(detail, dict))
        return next((code for code in codes if isinstance(code, int)), None)


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    cli_version: str | None = None
    turn_id: str | None = None
    model: str | None = None
    model_context_window: Count | None = None
    role: str | None = None
    content: Raw = Raw()
    summary: Raw = Raw()
    name: str | None = None
    call_id: str | None = None
    arguments: Raw = Raw()
    input: Raw = Raw()
    action: Raw = Raw()
    output: Raw = Raw()
    usage: Usage | None = None
    info: TokenInfo | None = None
    error: Failure | str | None = None


class Metadata(Struct, gc=False):
    compaction_output: bool = False


class CodexRecord(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    payload: Payload | None = None
    metadata: Metadata | None = None


decode = msgspec.json.Decoder(CodexRecord).decode
