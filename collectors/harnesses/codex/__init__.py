"""Codex: `~/.codex/sessions/<year>/<month>/<day>/rollout-*.jsonl`, with subagents as files of their own."""

from pathlib import Path
from typing import TYPE_CHECKING

from collectors.harnesses.harness import SessionFile, subagent_session
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.harnesses.transcripts.records import bytes_of, string_under, strings_under
from collectors.model.spec import AgentSpec

if TYPE_CHECKING:
    from collectors.harnesses.transcripts.reader import Reader

_LOOK_BYTES = 256 << 10
_SCRIPTS = frozenset({"exec", "codex_exec", "codex_sdk_ts"})


class Codex(TranscriptHarness):
    name = "codex"
    title = "Codex"
    usual_home = ".codex"
    home_variable = "CODEX_HOME"
    folder = "sessions"
    started_with = rb"(?<![a-z0-9]-)codex"

    def reader(self) -> "type[Reader]":
        from collectors.harnesses.codex.reader import CodexReader

        return CodexReader

    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        meta = head.partition(b"\n")[0]
        thread, cwd = string_under("id", meta), string_under("cwd", meta)
        # Half a line may lack the parent's id, which comes before the long instructions.
        is_whole = b"\n" in head or b'"base_instructions"' in meta
        if string_under("type", meta) != "session_meta" or thread is None or cwd is None or not is_whole:
            return None
        parent = string_under("parent_thread_id", meta)
        origins = (string_under("source", meta), string_under("originator", meta))
        return SessionFile(
            subagent_session(parent, thread) if parent else thread,
            path,
            project=Path(cwd),
            subagent=bool(parent) or b'"source":{"subagent"' in meta,
            by_script=not _SCRIPTS.isdisjoint(origins),
        )

    def is_headless(self, spec: AgentSpec, file: SessionFile) -> bool:
        """A session that `codex exec` began can be resumed by hand, which only its last turn shows."""
        triggers = list(strings_under("turn_trigger", bytes_of(file.path, _LOOK_BYTES, from_end=True)))
        return (
            triggers[-1] if triggers else string_under("source", bytes_of(file.path, _LOOK_BYTES))
        ) == "exec"


HARNESS = Codex()
