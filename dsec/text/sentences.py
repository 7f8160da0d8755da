"""Split messages into sentences, and keep the line breaks and list markers that stand between them."""

import polars as pl

_CUT = "\x1f"  # This character is free to use, because masking turns control characters into spaces.
_MARKER = r"(?:[0-9]{1,2}[.)]-?|[0-9]{1,2} ?[-–:]|[a-h][.)]|\([0-9]{1,2}\)|[-–•*·>])"
LONGEST_PASSAGE = 3
"""A text of up to this many sentences is read as one whole. A longer one is a procedure."""


def _with_cuts(text: pl.Expr) -> pl.Expr:
    """A cut stands before the space or line break that follows each sentence. An initial or a title ends none."""
    return (
        text.str.replace_all(r"([!?؟।]|(?:\w\w|[}\d)\"])\.+) ", f"${{1}}{_CUT} ")
        .str.replace_all(rf"\b((?i:mrs|mr|ms|dr|st|vs))\.{_CUT}", "${1}.")
        .str.replace_all(r"([。！？]+)", f"${{1}}{_CUT}")
        .str.replace_all(r": (1[.)])", f":{_CUT} ${{1}}")
        .str.replace_all("\n", f"{_CUT}\n", literal=True)
    )


def sentences_of(text: pl.Expr) -> pl.Expr:
    """A list of each text's sentences."""
    return _with_cuts(text).str.extract_all(rf"[^{_CUT}\s][^{_CUT}]*")


def passages_of(line: pl.Expr) -> pl.Expr:
    """A list that holds the line if it is short, and otherwise its sentences."""
    sentences = sentences_of(line)
    return pl.when(sentences.list.len() > LONGEST_PASSAGE).then(sentences).otherwise(pl.concat_list(line))


def in_a_count(number: pl.Expr) -> pl.Expr:
    """Whether a number is one more than the last before it, or one less than the next. Nulls are passed over."""
    return (number == number.shift().forward_fill() + 1) | (number == number.shift(-1).backward_fill() - 1)


def split_sentences(texts: pl.Series, runs: pl.Series) -> pl.DataFrame:
    """A row for each sentence: `row` (its place in `texts`), `run`, `separator`, `marker` and `text`.

    Texts with the same value in `runs` follow one another, as an agent's messages do. `separator` is what stands
    before the sentence, and `marker` is its list number or bullet, which may have been a message of its own.
    """
    piece, previous = pl.col("piece"), pl.col("text").shift()
    number = pl.col("text").str.extract(r"^\(?([0-9]{1,2})(?:\D|$)").cast(pl.Int32)
    # A number on a line of its own may be an answer, so it marks a step only in a count or after a step.
    counts = (number == 1) | in_a_count(number).over("run")
    counts |= (pl.col("own_marker").shift() != "") & (pl.col("run").shift() == pl.col("run").shift(-1))
    in_line = pl.col("separator").shift(-1) == " "
    is_marker = pl.col("text").str.contains(rf"^(?:{_MARKER}|[0-9]{{1,2}})$") & (
        number.is_null() | in_line | counts
    ).fill_null(False)
    follows_marker = (is_marker.shift() & (pl.col("run").shift() == pl.col("run"))).fill_null(False)
    return (
        pl.DataFrame({"run": runs, "piece": texts.cast(pl.String)})
        .with_row_index("row")
        .with_columns(("\n" + _with_cuts(piece)).str.split(_CUT).alias("piece"))
        .explode("piece")
        .with_columns(separator=piece.str.extract(r"^(\s?)"), text=piece.str.strip_chars())
        .filter(pl.col("text") != "")
        .with_columns(own_marker=pl.col("text").str.extract(rf"^({_MARKER} |[0-9]{{1,2}}(?:\)|\.-)|•)\D").fill_null(""))
        .select(
            "row",
            "run",
            separator=pl.when(follows_marker).then(pl.col("separator").shift()).otherwise("separator"),
            marker=pl.when(follows_marker).then(previous + pl.col("separator")).otherwise("own_marker"),
            text=pl.when(~is_marker).then(pl.col("text").str.strip_prefix(pl.col("own_marker"))),
        )
        .filter(pl.col("text").str.contains(r"[\p{L}\d]"))
    )
