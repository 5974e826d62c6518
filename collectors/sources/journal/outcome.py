"""Tell a row that was inserted as its call began, to be filled in later, from one whose call was cut."""

from collectors.model.observation import Facts
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.names import slot_of
from collectors.profiles.slots import Slot
from collectors.sources.journal.schema import Row, Table

_OUTCOMES = frozenset(
    {Slot.FINISH, Slot.RAW_FINISH, Slot.INCOMPLETE, Slot.ERROR, Slot.SUCCESS, Slot.DURATION_MS}
    | {Slot.REPLY, Slot.CONTENT, Slot.TEXT_SIZE, Slot.TOOLS, Slot.REASONING, Slot.REASONING_SIZE}
    | {Slot.PROMPT, Slot.INPUT, Slot.OUTPUT, Slot.BARE_OUTPUT, Slot.TOTAL, Slot.REASONING_TOKENS}
)
NEVER_ENDED = "it began, and no end is on record"
_BLANK_DEFAULTS = (0, "", "[]", "{}")


def is_unfilled(table: Table, row: Row) -> bool:
    """Whether it has columns for how a call went, and nothing was written to any of them."""
    slots = set()
    for column, name in zip(table.columns, table.names, strict=True):
        slot, cell = slot_of(name), row.cells[name]
        if slot in _OUTCOMES:
            slots.add(slot)
            if cell is not None and not (column in table.defaulted and cell in _BLANK_DEFAULTS):
                return False
    # A null inside a JSON payload was written on purpose.
    return Slot.FINISH in slots or (bool(slots) and not ExtractedFields(row.cells).call.finish_absent)


def shows_nothing(call: Facts) -> bool:
    """Whether the other columns, such as a status or a payload, are silent too."""
    return not any(
        (
            call.reported_kind,
            call.finish,
            call.prompt,
            call.output,
            call.reasoning,
            call.text,
            call.tools,
            call.thought,
        )
    )
