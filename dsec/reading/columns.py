"""Recognise a file's columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from dsec.errors import DsecError
from dsec.reading.source import Unreadable


class MissingColumn(Unreadable):
    pass


def plain(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return re.sub(r"[\W_]", "", name.casefold())


def _listing(names: Sequence[str]) -> str:
    # In a file with no header, a customer's words stand where the names should be.
    named = [name.strip() for name in names if name.strip()]
    like_headers = all(re.fullmatch(r"[A-Za-z_][\w-]*(?:[ .][\w-]+){0,2}", name) and len(name) < 40 for name in named)
    return f" among {', '.join(named[:20])}" if named and like_headers else ""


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

    def lenient(self) -> "Columns":
        """The same, with nothing required."""
        return replace(self, required=())

    def choose(self, names: Sequence[str]) -> dict[str, str]:
        """{our name: the file's}"""
        chosen = {}
        for ours, others in self.other_names.items():
            # A usual name serves where the mapped one is absent, since a folder may mix files of several shapes.
            choices = ([self.mapped.get(ours) or ours], [ours], others)
            matches = ([name for name in names if plain(name) in map(plain, choice)] for choice in choices)
            found = next(filter(None, matches), [])
            if len(found) > 1:
                raise Unreadable(f"the columns {' and '.join(found)} could both be `{ours}`. {self._remedy(ours)}")
            if found:
                chosen[ours] = found[0]
            elif self.required and (ours in self.required or self.mapped.get(ours)):
                wanted = self.mapped.get(ours) or ours
                raise MissingColumn(f"there is no `{wanted}` column{_listing(names)}. {self._remedy(ours)}")
        return chosen


def as_id(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats once one is missing, and 7.0 is the id 7."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        column = column.cast(pl.Int64, strict=False) if (column == column.floor()).all() else column
    return column.cast(pl.String).str.strip_chars().replace("", None)


def as_turn(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_integer():
        return column.cast(pl.Int64)
    given = as_id(column)
    turns = given.str.replace(r"[.,]0{1,2}$", "").cast(pl.Int64, strict=False)
    if turns.null_count() > given.null_count():
        raise DsecError(f"Cannot read {name}: its `turn` column must hold whole numbers. Correct it, or remove it.")
    return turns
