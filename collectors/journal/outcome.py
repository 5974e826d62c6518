"""Tell a row that was inserted as its call began, to be filled in later, from one whose call was cut."""

from collectors.journal.schema import Row, Table
from collectors.reading.fields import Gathered
from collectors.reading.interpret import Meaning
from collectors.reading.names import role_of
from collectors.reading.roles import Role

_OUTCOMES = frozenset(
    {Role.FINISH, Role.RAW_FINISH, Role.INCOMPLETE, Role.ERROR, Role.SUCCESS, Role.DURATION_MS}
    | {Role.REPLY, Role.CONTENT, Role.TEXT_SIZE, Role.TOOLS, Role.REASONING, Role.REASONING_SIZE}
    | {Role.PROMPT, Role.INPUT, Role.OUTPUT, Role.BARE_OUTPUT, Role.TOTAL, Role.REASONING_TOKENS}
)
NEVER_ENDED = "it began, and no end is on record"
_BLANK_DEFAULTS = (0, "", "[]", "{}")


def is_unfilled(table: Table, row: Row) -> bool:
    """Whether it has columns for how a call went, and nothing was written to any of them."""
    roles = set()
    for column, name in zip(table.columns, table.names, strict=True):
        role, cell = role_of(name), row.cells[name]
        if role in _OUTCOMES:
            roles.add(role)
            if cell is not None and not (column in table.defaulted and cell in _BLANK_DEFAULTS):
                return False
    # A null inside a JSON payload was written on purpose.
    return Role.FINISH in roles or (bool(roles) and not Gathered(row.cells).call.finish_absent)


def shows_nothing(meaning: Meaning) -> bool:
    """Whether the other columns, such as a status or a payload, are silent too."""
    call = meaning.sighting
    return call is not None and not any(
        (
            call.claim,
            call.finish,
            call.prompt,
            call.output,
            call.reasoning,
            call.text,
            call.tools,
            call.thought,
        )
    )
