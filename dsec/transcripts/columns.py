"""Recognise a transcript's columns and speakers, and give them one schema."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from dsec.config import InputSettings
from dsec.errors import DsecError
from dsec.transcripts.formats import MissingColumn, Source, read_tables
from dsec.transcripts.timestamps import microseconds

# A column's own name wins; its other names count only where that is absent.
_OTHER_NAMES = {
    "text": ["message", "body", "content", "utterance"],
    "speaker": ["role", "sender", "author_type"],
    "conversation_id": ["ticket_id", "chat_id", "session_id"],
    "turn": [],
    "timestamp": ["created_at"],
    "customer_id": [],
    "private": [],
    "public": [],
}
# Help desks' own tables name their roles differently (in one, "User" is the agent). Read as role-less, they
# would turn customers' messages into templates.
_UNMAPPED_ROLE_COLUMNS = {"sendertype", "actortype", "participantrole", "authorid", "author", "from", "direction"}
_SPEAKERS = {
    "agent": ["agent", "assistant", "support", "operator", "representative"],
    "customer": ["customer", "user", "client", "visitor", "enduser", "contact"],
    "system": ["system", "bot", "tool"],
}
_YES = ["true", "t", "1", "yes"]
_NO = ["false", "f", "0", "no"]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def choose_columns(names: list[str], wanted: dict[str, list[str]], required: list[str]) -> dict[str, str]:
    """{the file's name: ours}, whatever the letter case and spacing. `wanted` gives each column's other names."""
    chosen = {}
    for ours, others in wanted.items():
        found = [name for name in names if _plain(name) == _plain(ours)]
        found = found or [name for name in names if _plain(name) in map(_plain, others)]
        if len(found) > 1:
            raise DsecError(f"the columns {' and '.join(found)} could both be `{ours}`. Rename or remove one")
        if found:
            chosen[found[0]] = ours
        elif ours in required:
            # A file with no header has a customer's words where the names should be.
            listed = ", ".join(name for name in names if re.fullmatch(r"[a-z_]{1,30}|[A-Z_]{1,30}", name))
            among = f" among {listed}" if listed else ""
            raise MissingColumn(f"there is no `{ours}` column{among}. Name one of its columns `{ours}`")
    return chosen


def _transcript_columns(names: list[str]) -> dict[str, str]:
    chosen = choose_columns(names, _OTHER_NAMES, ["text"])
    roles = [name for name in names if _plain(name) in _UNMAPPED_ROLE_COLUMNS]
    if roles and "speaker" not in chosen.values():
        raise DsecError(
            f"it has the column {roles[0]} but no `speaker`, so customers cannot be told from agents. "
            "Add a `speaker` column that holds agent, customer or system"
        )
    return chosen


def as_id(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats once one is missing, and 7.0 is the id 7."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        column = column.cast(pl.Int64) if (column == column.floor()).all() else column
    return column.cast(pl.String).str.strip_chars().replace("", None)


def as_turn(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_integer():
        return column.cast(pl.Int64)
    given = as_id(column)
    turns = given.str.replace(r"[.,]0+$", "").cast(pl.Int64, strict=False)
    if turns.null_count() > given.null_count():
        raise DsecError(f"Cannot read {name}: its `turn` column must hold whole numbers. Correct it, or remove it.")
    return turns


def speaker_of(role: str) -> str:
    return next((speaker for speaker, names in _SPEAKERS.items() if _plain(role) in names), "unknown")


def _speakers(table: pl.DataFrame) -> pl.Series:
    if "speaker" not in table.columns:
        speakers = pl.repeat("agent", len(table), eager=True)
    else:
        typed = table["speaker"].cast(pl.String).fill_null("")
        speakers = typed.replace_strict({name: speaker_of(name) for name in typed.unique()})
    for column, hidden in (("private", _YES), ("public", _NO)):
        if column in table.columns:
            notes = as_id(table[column]).str.to_lowercase().is_in(hidden).fill_null(False)
            speakers = speakers.scatter(notes.arg_true(), "note")
    return speakers


def read_transcript(
    source: Source, settings: InputSettings, file_number: int, first_row: int
) -> Iterator[pl.DataFrame]:
    """Batches of `conversation_id`, `turn`, `timestamp`, `customer_id`, `speaker` and `text`; absent columns are null.

    With no conversation column each row is a conversation, called FILE:ROW.
    """
    for table in read_tables(source, _transcript_columns):
        if table["text"].dtype.is_nested():
            raise DsecError(f"Cannot read {source.name}: its `text` column holds lists. Write one message a row.")
        absent = partial(pl.repeat, None, len(table), eager=True)
        given = set(table.columns)
        turn = as_turn(table["turn"], source.name) if "turn" in given else absent(dtype=pl.Int64)
        timed = {"timestamp", "conversation_id"} <= given and turn.has_nulls()
        if "conversation_id" in given:
            conversation = as_id(table["conversation_id"])
        else:
            conversation = f"{file_number}:" + pl.int_range(first_row, first_row + len(table), eager=True).cast(
                pl.String
            )
        first_row += len(table)
        yield pl.DataFrame(
            {
                "conversation_id": conversation,
                "turn": turn,
                "timestamp": microseconds(table["timestamp"], settings.day_first, source.name)
                if timed
                else absent(dtype=pl.Int64),
                "customer_id": as_id(table["customer_id"]) if "customer_id" in given else absent(dtype=pl.String),
                "speaker": _speakers(table),
                "text": table["text"].cast(pl.String),
            }
        )
