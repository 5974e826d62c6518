"""Claude Code: `~/.claude/projects/<project>/<session>.jsonl`, with subagents in a folder beside each."""

from pathlib import Path
from typing import TYPE_CHECKING

from collectors.harnesses.harness import SessionFile, subagent_session
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.harnesses.transcripts.records import bytes_of, string_under, strings_under
from collectors.model.spec import AgentSpec

if TYPE_CHECKING:
    from collectors.harnesses.transcripts.reader import Reader

_TAIL_BYTES = 128 << 10
_LAST_LINE_BYTES = 8 << 10
_NOT_IN_FOLDER_NAMES = str.maketrans(dict.fromkeys("/._ ", "-"))


class ClaudeCode(TranscriptHarness):
    name = "claude-code"
    title = "Claude Code"
    usual_home = ".claude"
    home_variable = "CLAUDE_CONFIG_DIR"
    folder = "projects"
    started_with = rb"claude[-_](?:agent|code)|(?<![\w-])claude(?![\w-])"

    def reader(self) -> "type[Reader]":
        from collectors.harnesses.claude_code.reader import ClaudeReader

        return ClaudeReader

    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        session = string_under("sessionId", head)
        if session is None or b'"parentUuid"' not in head or (cwd := string_under("cwd", head)) is None:
            return None
        project = _project_of(path, Path(cwd))
        is_subagent = path.stem.startswith("agent-")
        # A fork begins with its parent's records, so only the file's name is its own.
        name = subagent_session(session, path.stem) if is_subagent else path.stem
        by_script = _is_script(string_under("entrypoint", head)) or _ran_by_script_last(
            path, _LAST_LINE_BYTES
        )
        return SessionFile(name, path, project=project, subagent=is_subagent, by_script=by_script)

    def is_headless(self, spec: AgentSpec, file: SessionFile) -> bool:
        return _ran_by_script_last(file.path, _TAIL_BYTES)


def _ran_by_script_last(path: Path, size: int) -> bool:
    """`claude -p --continue` goes on with the latest session in its folder, even with a person's."""
    entrypoints = list(strings_under("entrypoint", bytes_of(path, size, from_end=True)))
    return bool(entrypoints) and _is_script(entrypoints[-1])


def _is_script(entrypoint: str | None) -> bool:
    return (entrypoint or "").startswith("sdk")


def _project_of(path: Path, cwd: Path) -> Path:
    """A subagent starts wherever its parent had got to, but is filed under the project."""
    folders = {parent.name for parent in path.parents[:5]}
    places = (cwd, *cwd.parents)
    return next((place for place in places if str(place).translate(_NOT_IN_FOLDER_NAMES) in folders), cwd)


HARNESS = ClaudeCode()
