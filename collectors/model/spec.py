"""Where one agent's files are. The config and discovery both produce this."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from collectors.model.profile import ProfileEntry


class AgentSpec(Struct, frozen=True):
    """Every path is absolute. A named file need not exist yet."""

    name: str
    logs: tuple[Path, ...] = ()  # may be globs
    journal: Path | None = None
    later_journals: tuple[Path, ...] = ()  # where `journal` has a date in its name, those of the days since
    journal_table: str | None = None
    journal_query: str | None = None
    journal_columns: tuple[tuple[str, str], ...] = ()  # each a meaning, and the column that has it
    histories: tuple[Path, ...] = ()  # JSON documents that were found beside it; a reset may take them away
    records: Path | None = None  # of `turnwatch run`
    profile: tuple[ProfileEntry, ...] = ()  # the user's own entries
    pm2: str | None = None  # its name under PM2
    pm2_home: Path | None = None
    pm2_log: Path | None = None  # where its exits are on record
    context_window: int | None = None
    timezone: str | None = None  # IANA name, for stamps without a zone
    session: Path | None = None
    notes: tuple[Path, ...] = ()
    notes_budget: int | None = None
    workspace: Path | None = None
    stall_after: float | None = None  # seconds without a good call; None goes by its habit
    tokens_per_hour: int | None = None
    named_in_logs: bool = False  # its logs hold other apps' lines too, each under its app's name
    harness: str | None = None  # one of the registry's names, if its own reader is to be used
    harness_home: Path | None = None  # the harness's state folder; None is its usual one
    project: Path | None = None  # the folder that its sessions were started in; None takes every session
    transcripts: tuple[Path, ...] = ()  # read only these files and folders, not the whole state folder
    started_by: Literal["script", "person"] | None = None  # read only such sessions; None takes both
    former_name: str | None = None  # what its sessions are called where they are not known to be its own
    breaker_name: str | None = None  # under which its breaker's state is kept, if not under its own

    @property
    def journals(self) -> tuple[Path, ...]:
        """Oldest first."""
        return (self.journal, *self.later_journals) if self.journal else ()

    @property
    def is_host(self) -> bool:
        """Whether it is a program that starts a harness's sessions."""
        return self.harness is not None and self.started_by == "script"
