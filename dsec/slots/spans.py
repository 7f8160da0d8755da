"""Group the agents' tokens into spans, and name the place in which each span stands.

A *suspect* is a token that may be part of a value. A *span* is a run of suspects, a figure or any other token. Its
*place* is the two spans before it and the one after. Its sentence's *skeleton* is the sentence with a hole for each run
of suspects and each figure.
"""

import polars as pl

from dsec.slots.constant_spans import is_constant, stem
from dsec.text.tokens import neighbour, with_runs
from dsec.text.word_lists import words

_EDGE = 0
_HOLE = "{}"

_word = pl.col("word")


def _uninflected() -> pl.Expr:
    """Each word without what a value does to it, so that "1 stop" stands where "2 stops" does, and "an" is "a"."""
    return pl.when(neighbour(pl.col("is_figure"), -1, False)).then(stem).otherwise(_word.replace("an", "a"))


def _with_whole_names(tokens: pl.DataFrame) -> pl.DataFrame:
    """Extend `suspect` to the letters that touch a figure, to the start of "Wi-Fi", and to the end of a Chinese name.

    A Chinese name is cut into common words, and no capital shows where it ends. It usually opens with its proper noun,
    and runs up to a particle or the end of the clause.
    """
    suspect, touches = pl.col("suspect"), ~pl.col("piece").str.contains(r"^\s")
    continues = _word.str.contains(r"^[\p{Han}()（）,、·]+$") & ~_word.is_in(words("stop_words") + words("honorifics"))
    in_name = (
        pl.when(suspect & ~pl.col("everyday") & _word.str.contains(r"\p{Han}")).then(True).when(~continues).then(False)
    )
    after_figure = neighbour(pl.col("is_figure"), -1, False) & touches & _word.str.contains(r"^\p{Latin}+$")
    hyphenated = (neighbour(pl.col("piece"), 1, "") == "-") & neighbour(pl.col("capital"), 2, False) & pl.col("opens")
    hyphenated &= pl.col("is_word")
    return tokens.with_columns(
        suspect=suspect | hyphenated | after_figure | in_name.forward_fill().over("row").fill_null(False)
    )


def _without_common_nouns(tokens: pl.DataFrame) -> pl.DataFrame:
    """Clear `suspect` from an everyday word without a capital after a name or a figure, as in "a Lyft ride"."""
    uncapitalised = ~pl.col("piece").str.contains(r"\p{Lu}") & pl.col("in_mixed_case")
    common = pl.col("everyday") & uncapitalised & ~pl.any_horizontal("rare", "private")
    after_value = neighbour(pl.any_horizontal("capital", "is_figure"), -1, False)
    return tokens.with_columns(suspect=pl.col("suspect") & ~(common & after_value))


def _without_fixed_ends(tokens: pl.DataFrame, evidence: int) -> pl.DataFrame:
    """Clear `suspect` from the first or last word of a run if it is always there, as "Herr" is in "Tag Herr Weber".

    A word that a particle joins to more of the name, as in "Rio de Janeiro", is at no end.
    """
    suspect, shape = (
        pl.col("suspect"),
        pl.when(pl.col("suspect") | pl.col("is_figure")).then(pl.lit(_HOLE)).otherwise("word").hash(),
    )
    for step in (-1, 1, -1):
        beside = pl.struct(near=neighbour(shape, step, _EDGE), far=neighbour(shape, 2 * step, _EDGE)).hash()
        at_the_end = (
            ~neighbour(suspect | pl.col("is_figure") | (_word == "-"), step, False)
            & neighbour(suspect, -step, False)
            & ~pl.col("private")
            & ~(neighbour(pl.col("joins") & pl.col("is_word"), step, False) & neighbour(suspect, 2 * step, False))
        )
        tokens = tokens.with_columns(beside=beside, cell=pl.int_range(pl.len())).with_columns(
            suspect=suspect & ~(at_the_end & is_constant([pl.col("beside")], evidence))
        )
    return tokens


def _spans(tokens: pl.DataFrame) -> pl.DataFrame:
    """A row for each run of suspects and for each other token, with `place`, which names the text around it."""
    runs = with_runs(tokens, pl.col("suspect"))
    run = pl.col("run")
    firsts = pl.col("row", "customer", "recency", "member", "kind", "is_figure", "kept", "introduced", "addressed")
    flags = pl.col("is_word", "rare", "private", "person", "password", "belongs", "proper_noun")
    of_all = pl.col("supplied", "everyday", "in_mixed_case")
    continues = run.eq_missing(run.shift()) | run.eq_missing(run.shift(-1))
    # Joining strings is slow, and nearly every span is one token.
    long = (
        runs.filter(continues)
        .group_by("run", maintain_order=True)
        .agg(
            firsts.first(),
            flags.any(),
            of_all.all(),
            pl.col("piece").str.join(""),
            pl.col("word").str.join(" "),
        )
    )
    shape = (
        pl.when(pl.col("member") | pl.col("kind").is_not_null()).then(pl.lit(_HOLE)).otherwise(_uninflected()).hash()
    )
    spans = runs.filter(~continues).select(long.columns).merge_sorted(long, "run").with_columns(shape=shape)
    # Holes side by side count as one, so that "{number} {name}" is compared with the other names that stand there.
    is_hole = pl.col("member") | pl.col("kind").is_not_null()
    spans = spans.with_columns(cell=(~(is_hole & neighbour(is_hole, -1, False))).cum_sum())
    near = [neighbour(pl.col("shape"), offset, _EDGE).alias(f"at{offset}") for offset in (-2, -1, 1)]
    cells = spans.filter(pl.col("cell").is_first_distinct()).select(
        "row", "shape", place=pl.struct(near).hash(), position=pl.int_range(pl.len()).over("row")
    )
    cells = cells.with_columns(skeleton=pl.struct("shape", "position").hash().sum().over("row")).drop("row", "shape")
    return spans.hstack(cells[spans["cell"] - 1])


def spans_of(tokens: pl.DataFrame, evidence: int) -> pl.DataFrame:
    """`tokens` have `suspect`. In the result `member` marks a span of suspects, and `run` numbers the spans."""
    return _spans(_without_fixed_ends(_with_whole_names(_without_common_nouns(tokens)), evidence))
