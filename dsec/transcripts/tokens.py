"""Split redacted messages into words, punctuation and slots."""

import re

import polars as pl
from icu4py.breakers import WordBreaker

SLOT = r"\{[A-Za-z_][A-Za-z0-9_]*\}"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_BREAK = "\x1f"  # free to use, since redaction turns control characters into spaces
_TOKEN = rf"[ \n]?(?:\{{\{{|\}}\}}|{SLOT}|[\p{{L}}\p{{M}}]+(?:'\p{{L}}+)*|[^ \n{_BREAK}])"
_SENTENCE_END = list('.!?:"。！？¿¡')
_PRONOUN_I = ["i", "i'm", "i'll", "i've", "i'd"]


def _mark_word_breaks(texts: pl.Series) -> pl.Series:
    """Scripts written without spaces need ICU's dictionaries to find their words."""
    rows = texts.str.contains(_UNSPACED_SCRIPT).arg_true()
    if rows.is_empty():
        return texts
    marked = [
        "".join(_BREAK + part if part[0] > "\u0dff" else part for part in WordBreaker(text, "und"))
        for text in texts.gather(rows)
    ]
    return texts.clone().scatter(rows, [re.sub(f"(?<=\\s){_BREAK}", "", text) for text in marked])


def tokenize(texts: pl.Series) -> pl.DataFrame:
    """One row a token, in order.

    Columns: `row` (index in `texts`), `piece` (as typed, with the space before it), `word` (lower case),
    `is_word` (letters), `opens` (first in its sentence), `capital` (capitalised where grammar does not ask for it).
    """
    pieces = (
        _mark_word_breaks(texts)
        .str.extract_all(_TOKEN)
        .to_frame("piece")
        .with_row_index("row")
        .explode("piece")
        .drop_nulls()
    )
    # String work is done once for each distinct piece: there are a thousand times fewer.
    bare = pl.col("piece").str.strip_chars_start()
    word = bare.str.to_lowercase()
    kinds = pieces.select(pl.col("piece").unique()).with_columns(
        word=word,
        is_word=bare.str.contains(r"^\p{L}"),
        capital=bare.str.contains(r"^\p{Ll}*\p{Lu}") & ~word.is_in(_PRONOUN_I),
        new_line=pl.col("piece").str.starts_with("\n"),
        ends=bare.is_in(_SENTENCE_END),
    )
    opens = pl.col("row").ne_missing(pl.col("row").shift()) | pl.col("ends").shift(fill_value=True) | pl.col("new_line")
    return (
        pieces.join(kinds, on="piece", how="left", maintain_order="left")
        .with_columns(opens=opens, capital=pl.col("capital") & ~opens)
        .drop("ends", "new_line")
    )


def neighbour(value: pl.Expr, offset: int, edge: str | bool) -> pl.Expr:
    """`value` at the token `offset` places on, or `edge` where that is outside the message."""
    return pl.when(pl.col("row").shift(-offset) == pl.col("row")).then(value.shift(-offset)).otherwise(pl.lit(edge))


def with_runs(tokens: pl.DataFrame, member: pl.Expr) -> pl.DataFrame:
    """Add `member` and `run`: neighbouring members share a run, as in "Donato & Co"; other tokens stand alone."""
    inside, joins = pl.col("member"), pl.col("word").is_in(["&", "-", "'", "/", ",", "、", "·", "of", "vs"])
    return (
        tokens.with_columns(member=member)
        .with_columns(member=inside | (joins & neighbour(inside, -1, False) & neighbour(inside, 1, False)))
        .with_columns(run=(~(inside & neighbour(inside, -1, False))).cum_sum())
    )
