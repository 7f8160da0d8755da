"""The words that a pool may hold, and messages as sequences of their numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dsec.arrays import Ragged
from dsec.transcripts.redact import SLOT_KINDS
from dsec.transcripts.tokens import tokenize, with_runs

PAD, START, END, VALUE = range(4)
RESERVED = ("<pad>", "<s>", "</s>", "{name}")


@dataclass(frozen=True)
class Vocabulary:
    """A list of what is safe, not of what is secret: every word outside it is read as the slot `{name}`."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, safe_words: pl.DataFrame, limit: int) -> "Vocabulary":
        ranked = safe_words.sort("count", "word", descending=[True, False])["word"].head(limit)
        return cls(tuple(dict.fromkeys([*RESERVED, *(f"{{{kind}}}" for kind in SLOT_KINDS), *ranked])))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        return pl.DataFrame({"word": self.words}).with_row_index("id")

    def encode(self, texts: pl.Series) -> Ragged:
        """Token numbers of redacted texts. A whole name, with its capitalised ordinary words, is one token."""
        tokens = tokenize(texts).join(self._numbers, on="word", how="left", maintain_order="left")
        unknown = pl.col("id").is_null()
        runs = with_runs(tokens, unknown | pl.col("capital"))
        run = runs["run"].to_numpy()
        is_value = (np.bincount(run, runs["id"].is_null().to_numpy()) > 0)[run]
        kept = ~is_value | (np.diff(run, prepend=0) > 0)
        ids = np.where(is_value, VALUE, runs["id"].fill_null(VALUE).to_numpy())[kept]
        return Ragged.of_lengths(ids.astype(np.int32), np.bincount(runs["row"].to_numpy()[kept], minlength=len(texts)))

    def decode(self, messages: Ragged) -> list[str]:
        return [" ".join(self.words[number] for number in message) for message in messages]
