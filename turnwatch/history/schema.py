"""The history's tables. A change is a new step at the end; a step that has been released never changes."""

from sqlite_utils import Database, Migrations

VERSION = 1
migrations = Migrations("history")


@migrations()
def version_1(db: Database) -> None:
    db.execute(
        "CREATE TABLE events (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, stored_at REAL NOT NULL,"
        " time REAL, kind TEXT NOT NULL, event TEXT NOT NULL)"
    )
    db.execute("CREATE INDEX events_by_agent ON events (agent, id)")
    db.execute(
        "CREATE TABLE positions (agent TEXT PRIMARY KEY, generation INTEGER NOT NULL,"
        " stored_at REAL NOT NULL, checkpoint BLOB NOT NULL)"
    )
    db.execute(
        "CREATE TABLE actions (agent TEXT NOT NULL, time REAL NOT NULL, text TEXT NOT NULL,"
        " ok INTEGER NOT NULL, steps TEXT NOT NULL, PRIMARY KEY (agent, time, text))"
    )
    db.execute("PRAGMA user_version = 1")
