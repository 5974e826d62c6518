"""How each source was read."""

from collections import defaultdict
from collections.abc import Iterator

from collectors.model.phrases import listed
from collectors.parse.envelopes import JsonChunks, SavedPm2Logs
from collectors.profiles.names import slot_of
from collectors.profiles.slots import Slot
from collectors.sources.journal.rows import TableReader
from collectors.sources.journal.source import JournalSource
from collectors.sources.logs.source import LogSource

_ENVELOPES = {JsonChunks: "lines wrapped in JSON records", SavedPm2Logs: "saved output of `pm2 logs`"}
_FACTS = {
    "finish": "finish reasons",
    "output": "token counts",
    "reasoning": "reasoning tokens",
    "text": "the size of the text",
    "tools": "tool calls",
}
# Each with its name in `journal_columns`.
_MEANINGS = {
    Slot.END_TIME: "time",
    Slot.TIME: "time",
    Slot.START_TIME: "started_at",
    Slot.TURN: "turn",
    Slot.SESSION: "session",
    Slot.MODEL: "model",
    Slot.SPEAKER: "role",
    Slot.STATUS: "status",
    Slot.ERROR: "error",
    Slot.LABEL: "event",
    Slot.FINISH: "finish_reason",
    Slot.PROMPT: "prompt_tokens",
    Slot.INPUT: "input_tokens",
    Slot.CACHE_BESIDE: "cache_read_tokens",
    Slot.OUTPUT: "output_tokens",
    Slot.REASONING_TOKENS: "reasoning_tokens",
    Slot.WINDOW: "context_window",
    Slot.REPLY: "reply",
    Slot.CONTENT: "reply",
    Slot.REASONING: "reasoning",
    Slot.TOOLS: "tool_calls",
    Slot.TOOL_RESULTS: "tool_results",
}
_ONE_OF_A_KIND = ("finish_reason", "prompt_tokens", "input_tokens", "output_tokens", "turn")


def describe_source(source: object) -> Iterator[str]:
    if isinstance(source, LogSource):
        yield from _describe_log(source)
    elif isinstance(source, JournalSource):
        yield from _describe_journal(source)


def _describe_log(source: LogSource) -> Iterator[str]:
    if source.envelope is not None and (envelope := _ENVELOPES.get(type(source.envelope))):
        yield f"It holds {envelope}."
    filled = {name for reader in source.readers.values() for name in reader.latest.stats.filled}
    if facts := [words for name, words in _FACTS.items() if name in filled]:
        yield f"It records {listed(facts)}."
    if any(reader.latest.clock.dateless for reader in source.readers.values()):
        yield "Its stamps have no date, so the days are counted from the file's own time or from pm2.log."


def _describe_journal(source: JournalSource) -> Iterator[str]:
    used = [reader for reader in source.readers.values() if reader.state.events]
    for reader in used:
        yield from _describe_table(reader)
    finishing = [one.table.name for one in used if "finish" in one.state.stats.filled and not one.table.link]
    if len(finishing) > 1:
        yield (
            f"Ambiguous: {listed(finishing)} each record calls, and were merged. "
            f'If only one is this agent\'s, say: journal_table = "{finishing[0]}"'
        )


def _describe_table(reader: TableReader) -> Iterator[str]:
    table = reader.table
    columns: defaultdict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    for column, name in zip(table.columns, table.meanings or table.columns, strict=True):
        slot = slot_of(name)
        (columns[_MEANINGS[slot]] if slot in _MEANINGS else others).append(column)
    mapped = ", ".join(f"{meaning} = {' + '.join(names)}" for meaning, names in columns.items())
    yield f"Table {table.name}: {mapped or 'no column has a name that we know'}."
    if others:
        yield f"Not mapped by name, but searched for JSON, finish reasons and errors: {', '.join(others)}."
    if table.link and table.link[1] != table.name:
        yield f"Its {table.link[0]} joins it to {table.link[1]}."
    for meaning in _ONE_OF_A_KIND:
        if len(names := columns.get(meaning, [])) > 1:
            yield (
                f"Ambiguous: {listed(names)} could each be the {meaning.replace('_', ' ')}; the first was "
                f'taken. To settle it: journal_columns = {{ {meaning} = "{names[1]}" }}'
            )
