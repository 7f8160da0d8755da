"""Give each slot a name that tells an agent what to type."""

import polars as pl

from dsec.text.tokens import neighbour
from dsec.text.word_lists import labels, pairs, words


def with_names(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `name`, which is null unless the span is a slot."""
    slot, kind = pl.col("slot"), pl.col("kind")
    word = pl.when(pl.col("is_word") & ~slot).then("word")
    subject = pl.when(~word.is_in(words("stop_words")) & word.str.contains("^[a-z]{3,}$")).then(word)
    plural = pl.when(word.str.contains("[^s]s$")).then(subject)
    spans = spans.with_columns(
        # A word that stands among dates, as "tonight" does, is a date too.
        kind=kind.fill_null(
            pl.when((kind.is_not_null() & slot).mean().over("place") > 0.5).then(
                kind.drop_nulls().mode().sort().first().over("place")
            )
        ),
        cue=neighbour(word, -1, "").replace_strict(labels("slot_names"), default=None),
        id_name=word.replace_strict(dict(pairs("id_names")), default=None).forward_fill(4).over("row"),
        subject=subject.forward_fill(2).over("row"),
        defined=pl.when(neighbour(pl.col("word"), -1, "").is_in(["is", ":"])).then(neighbour(subject, -2, None)),
        # In "the {} app" the slot says which app. A word with a verb's ending, as in "the {} opens", is no such noun.
        noun=pl.when(neighbour(word, -1, "").is_in(["our", "the"])).then(
            neighbour(pl.when(~word.str.contains("(?:s|ed)$")).then(subject), 1, None)
        ),
        unit=pl.coalesce(
            neighbour(plural, 1, None),
            pl.when(neighbour(subject, 1, None).is_not_null()).then(neighbour(plural, 2, None)),
        ),
    )
    # In "7 to 10 business days" both figures count days.
    opens_range = neighbour(pl.col("word"), 1, "").is_in(["to", "-", "–"]) & neighbour(pl.col("is_figure"), 2, False)
    spans = spans.with_columns(unit=pl.when(opens_range).then(neighbour(pl.col("unit"), 2, None)).otherwise("unit"))
    # A value takes the name that most of its uses suggest, so "Berkeley" is a location even after "how about".
    votes = pl.col("cue").drop_nulls()
    agreed = pl.when(votes.len() >= 0.25 * pl.len()).then(votes.mode().sort().first()).over("word")
    is_person = (kind == "name") | (
        kind.is_null() & ((pl.col("person") | pl.col("addressed")).mean().over("place") > 0.5)
    )
    name = (
        pl.when(is_person)
        .then(pl.when("introduced").then(pl.lit("agent_name")).otherwise(pl.lit("customer_name")))
        .when(pl.col("password") & ~pl.col("person"))
        .then(pl.lit("password"))
        .when(kind == "url")
        .then(pl.lit("link"))
        .when(kind == "number")
        .then(pl.coalesce("number_of_" + pl.col("unit"), "id_name", "kind"))
        .when(kind.is_in(["id", "value"]))
        .then(pl.coalesce("id_name", "subject", pl.when(kind == "id").then(pl.lit("reference")), pl.lit("detail")))
        .otherwise(pl.coalesce("kind", agreed, "defined", pl.col("noun") + "_name", pl.lit("name")))
    )
    return spans.with_columns(name=pl.when(slot).then(name))
