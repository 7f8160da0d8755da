"""Split redacted messages into words, punctuation and slots."""

import re

import polars as pl
import rjieba
from icu4py.breakers import WordBreaker

SLOT = r"\{[A-Za-z_][A-Za-z0-9_]*\}"
UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_HAN, _KANA = re.compile(r"[\u4e00-\u9fff]+"), re.compile(r"[\u3040-\u30ff]")
_PROPER_NOUNS = ("nr", "ns", "nt", "nz")  # jieba's tags for people, places, organisations and brands
_BREAK, _PROPER = "\x1f", "\x1e"  # free to use, since redaction turns control characters into spaces
_TOKEN = rf"[ \n]?[{_BREAK}{_PROPER}]?(?:\{{\{{|\}}\}}|{SLOT}|[\p{{L}}\p{{M}}]+(?:'\p{{L}}+)*|[^ \n{_BREAK}{_PROPER}])"
_SENTENCE_END = list('.!?:"。！？¿¡')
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


def _mark_word_breaks(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(UNSPACED_SCRIPT).arg_true()
    return texts.clone().scatter(rows, [_with_breaks(text) for text in texts.gather(rows)]) if len(rows) else texts


def tokenize(texts: pl.Series) -> pl.DataFrame:
    """One row a token, in order.

    Columns: `row` (index in `texts`), `piece` (as typed, with the space before it), `word` (lower case),
    `is_word` (letters), `opens` (first in its sentence), `capital` (capitalised where grammar does not ask for it,
    or `proper`: a Chinese proper noun).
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
    typed = pl.col("piece").str.replace(f"[{_BREAK}{_PROPER}]", "")
    bare = typed.str.strip_chars_start()
    word = bare.str.to_lowercase()
    kinds = pieces.select(pl.col("piece").unique()).with_columns(
        typed=typed,
        word=word,
        proper=pl.col("piece").str.contains(_PROPER),
        is_word=bare.str.contains(r"^[\p{L}--\p{Extended_Pictographic}]"),
        capital=bare.str.contains(r"^\p{Ll}*\p{Lu}") & ~word.is_in(_PRONOUN_I),
        new_line=pl.col("piece").str.starts_with("\n"),
        ends=bare.is_in(_SENTENCE_END),
    )
    opens = pl.col("row").ne_missing(pl.col("row").shift()) | pl.col("ends").shift(fill_value=True) | pl.col("new_line")
    return (
        pieces.join(kinds, on="piece", how="left", maintain_order="left")
        .with_columns(opens=opens, piece="typed", capital=(pl.col("capital") & ~opens) | pl.col("proper"))
        .drop("typed", "ends", "new_line")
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
