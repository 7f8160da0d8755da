"""Recognise a file's columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from dsec.errors import DsecError
from dsec.reading.source import Unreadable

_NONE = ["", "NULL", "null", "\\N", "N/A", "None", "nan", "NaN", "NaT"]
_ROLES = {"agent", "customer", "user", "assistant"}


class MissingColumn(Unreadable):
    pass


def plain(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _listing(names: Sequence[str], known: Collection[str]) -> str:
    """In a file with no header, a customer's words stand where the names should be."""
    named = [name.strip() for name in names if name.strip()]
    like_headers = all(re.fullmatch(r"[A-Za-z_][\w-]*(?:[ .][\w-]+){0,2}", name) and len(name) < 40 for name in named)
    sure = any(plain(name) in known for name in named) or not any(
        " " in name or plain(name) in _ROLES for name in named
    )
    return f" among {', '.join(named[:20])}" if named and like_headers and sure else ""


@dataclass(frozen=True)
class Columns:
    """The columns to look for."""

    other_names: Mapping[str, Sequence[str]]
    """By our name. They count only where a file lacks that name itself."""
    required: Sequence[str]
    mapped: Mapping[str, str | None] = field(default_factory=dict)
    """The user's choice, or None, for each column that has a setting."""

    def _remedy(self, ours: str) -> str:
        return f"Choose it with --set input.{ours}_column=NAME" if ours in self.mapped else f"Call it `{ours}`"

    def find(self, names: Sequence[str]) -> dict[str, str]:
        """{our name: the file's}, for those that are there."""
        found = {}
        for ours, others in self.other_names.items():
            choices = ([mapped],) if (mapped := self.mapped.get(ours)) else ([ours], others)
            matches = ([name for name in names if plain(name) in map(plain, choice)] for choice in choices)
            match next(filter(None, matches), []):
                case [theirs]:
                    found[ours] = theirs
                case [first, second, *_]:
                    raise Unreadable(f"the columns {first} and {second} could both be `{ours}`. {self._remedy(ours)}")
        return found

    def absent(self, found: Collection[str]) -> list[str]:
        needed = [*self.required, *(ours for ours, mapped in self.mapped.items() if mapped)]
        return [ours for ours in needed if ours not in found]

    def complaint(self, ours: str, names: Sequence[str]) -> MissingColumn:
        known = {plain(name) for column, others in self.other_names.items() for name in (column, *others)}
        return MissingColumn(
            f"there is no `{self.mapped.get(ours) or ours}` column{_listing(names, known)}. {self._remedy(ours)}"
        )

    def choose(self, names: Sequence[str]) -> dict[str, str]:
        """As `find`, but every needed column must be there."""
        found = self.find(names)
        if absent := self.absent(found):
            raise self.complaint(absent[0], names)
        return found


def column_or_nulls(table: pl.DataFrame, name: str) -> pl.Series:
    return table[name] if name in table.columns else pl.repeat(None, len(table), dtype=pl.String, eager=True)


def as_id(column: pl.Series) -> pl.Series:
    """Ids as text, null where a database wrote its word for none."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype.is_float():  # pandas stores whole numbers so once one is missing, and 7.0 is the id 7
        column = column.fill_nan(None)
        column = column.cast(pl.Int64, strict=False) if (column == column.floor()).all() else column
    return column.cast(pl.String).str.strip_chars().replace(_NONE, [None] * len(_NONE))


def as_turn(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_integer():
        return column.cast(pl.Int64)
    given = as_id(column)
    turns = given.str.replace(r"[.,]0{1,2}$", "").cast(pl.Int64, strict=False)
    if turns.null_count() > given.null_count():
        raise DsecError(f"Cannot read {name}: its `turn` column must hold whole numbers. Correct it, or remove it.")
    return turns
