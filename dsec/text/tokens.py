"""Split redacted messages into words, punctuation and slots."""

import re

import numpy as np
import polars as pl
import rjieba
from icu4py.breakers import WordBreaker

from dsec.arrays import Ragged

SLOT = r"\{[A-Za-z_][A-Za-z0-9_]*\}"
UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_HAN, _KANA = re.compile(r"[\u4e00-\u9fff]+"), re.compile(r"[\u3040-\u30ff]")
_PROPER_NOUNS = ("nr", "ns", "nt", "nz")  # jieba's tags for people, places, organisations and brands
_BREAK, _PROPER = "\x1f", "\x1e"  # free to use, since redaction turns control characters into spaces
_TOKEN = rf"[ \n]?[{_BREAK}{_PROPER}]?(?:\{{\{{|\}}\}}|{SLOT}|[\p{{L}}\p{{M}}]+(?:'\p{{L}}+)*|[^ \n{_BREAK}{_PROPER}])"
_SENTENCE_END = list('.!?:"。！？¿¡')
_JOINERS = ["&", "-", "'", "/", ",", "、", "·", "of", "vs", "de", "del", "van", "von"]
_PRONOUN_I = ["i", "i'm", "i'll", "i've", "i'd"]


def _chinese_words(run: re.Match[str]) -> str:
    return "".join((_PROPER if tag.startswith(_PROPER_NOUNS) else _BREAK) + word for word, tag in rjieba.tag(run[0]))


def _with_breaks(text: str) -> str:
    """A mark before each word of a script that has no spaces. In Chinese it also shows a proper noun."""
    if _HAN.search(text) and not _KANA.search(text):
        return _HAN.sub(_chinese_words, text)
    return "".join(
        _BREAK + part if part[0] > "\u0dff" and part[0].isalpha() else part for part in WordBreaker(text, "und")
    )


def mark_word_breaks(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(UNSPACED_SCRIPT).arg_true()
    return texts.clone().scatter(rows, [_with_breaks(text) for text in texts.gather(rows)]) if len(rows) else texts


def numbered(texts: pl.Series) -> tuple[Ragged, pl.Series]:
    """Lists of strings as lists of numbers, and the string that each number stands for."""
    coded = texts.explode(empty_as_null=False).to_arrow().dictionary_encode()
    return Ragged.of_lengths(coded.indices.to_numpy(), texts.list.len().to_numpy()), pl.Series(coded.dictionary)


def _kinds(pieces: pl.Series) -> pl.DataFrame:
    typed = pl.col("piece").str.replace(f"[{_BREAK}{_PROPER}]", "")
    bare = typed.str.strip_chars_start()
    word = bare.str.to_lowercase()
    return pieces.to_frame("piece").select(
        piece=typed,
        word=word,
        proper=pl.col("piece").str.contains(_PROPER),
        is_word=bare.str.contains(r"^[\p{L}--\p{Extended_Pictographic}]"),
        capital=bare.str.contains(r"^\p{Ll}*\p{Lu}") & ~word.is_in(_PRONOUN_I),
        joins=word.is_in(_JOINERS),
        new_line=pl.col("piece").str.starts_with("\n"),
        ends=bare.is_in(_SENTENCE_END),
    )


def split_tokens(texts: pl.Series) -> tuple[Ragged, pl.DataFrame]:
    """Each text as row numbers of a table with the kinds of token.

    String work is done once for each distinct stretch between spaces: there are a hundred times fewer.
    """
    stretches, distinct = numbered(mark_word_breaks(texts).str.split(" "))
    pieces, kinds = numbered(pl.concat([distinct, " " + distinct]).str.extract_all(_TOKEN))
    spaced = stretches.values + len(distinct)
    spaced[stretches.offsets[:-1]] -= len(distinct)  # even an empty text has a first stretch
    tokens = pieces.take(spaced)
    return Ragged(tokens.values, tokens.offsets[stretches.offsets]), _kinds(kinds)


def in_rows(tokens: Ragged, kinds: pl.DataFrame) -> pl.DataFrame:
    """`tokenize`'s table, from what `split_tokens` gives."""
    row = pl.col("row")
    opens = row.ne_missing(row.shift()) | pl.col("ends").shift(fill_value=True) | pl.col("new_line")
    return (
        kinds[tokens.values]
        .with_columns(row=tokens.row_of_value.astype(np.uint32))
        .with_columns(opens=opens)
        .with_columns(capital=(pl.col("capital") & ~pl.col("opens")) | pl.col("proper"))
        .drop("ends", "new_line")
    )


def tokenize(texts: pl.Series) -> pl.DataFrame:
    """One row a token, in order.

    Columns: `row` (index in `texts`), `piece` (as typed, with the space before it), `word` (lower case),
    `is_word` (letters), `opens` (first in its sentence), `capital` (capitalised where grammar does not ask for it,
    or `proper`: a Chinese proper noun), `joins` (can stand inside a name).
    """
    return in_rows(*split_tokens(texts))


def neighbour(value: pl.Expr, offset: int, edge: int | str | None) -> pl.Expr:
    """`value` at the token `offset` places on, or `edge` where that is outside the message."""
    return pl.when(pl.col("row").shift(-offset) == pl.col("row")).then(value.shift(-offset)).otherwise(pl.lit(edge))


def with_runs(tokens: pl.DataFrame, member: pl.Expr) -> pl.DataFrame:
    """Add `member` and `run`: neighbouring members share a run, as in "Donato & Co"; other tokens stand alone."""
    inside, joins = pl.col("member"), pl.col("joins")
    return (
        tokens.with_columns(member=member)
        .with_columns(member=inside | (joins & neighbour(inside, -1, False) & neighbour(inside, 1, False)))
        .with_columns(run=(~(inside & neighbour(inside, -1, False))).cum_sum())
    )
