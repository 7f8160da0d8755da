"""Give each slot a name that tells an agent what to type."""

import polars as pl

from dsec.text.tokens import neighbour
from dsec.text.word_lists import labels, pairs, words

_SOME = 0.25  # of a value's uses
_BETWEEN = ["the", "'", '"', ".", ":", "：", "是"]  # These may stand between a value and the word that tells its kind.

_typed, _slot, _kind = pl.col("word"), pl.col("slot"), pl.col("kind")
_word = pl.when(pl.col("is_word") & ~_slot).then(_typed)
_subject = pl.when(~_word.is_in(words("stop_words")) & _word.str.contains("^[a-z]{3,}$")).then(_word)


def _with_kinds(spans: pl.DataFrame) -> pl.DataFrame:
    """A word that stands among dates, as "tonight" does, is a date too, and a code among phone numbers is one."""
    mostly_figures = (_kind.is_not_null() & _slot).mean().over("place") > 0.5
    spans = spans.with_columns(
        usual=pl.when(mostly_figures).then(_kind.drop_nulls().mode().sort().first().over("place"))
    )
    usual = pl.col("usual")
    return spans.with_columns(
        kind=pl.when(_kind == "id", usual != "number").then(usual).otherwise(_kind.fill_null(usual))
    )


def _with_hints(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `lead`, the word before a span, and the names that its sentence suggests: `defined`, `which` and `cue`."""
    spans = spans.with_columns(
        lead=pl.when(~_typed.is_in([*_BETWEEN, *words("titles")])).then(_typed).forward_fill().shift().over("row"),
        after_determiner=neighbour(_typed, -1, "").is_in([*words("determiners"), "an"]),
    )
    # A noun ends its clause or comes straight after "the" somewhere, unlike the verb in "Our {} come in all sizes".
    goes_on = neighbour(pl.col("is_word") | _slot | (_typed == ":"), 1, False)
    is_noun = pl.col("after_determiner").any().over("word") | ~goes_on
    spans = spans.with_columns(noun=pl.when(is_noun, ~_typed.is_in(words("requests"))).then(_subject))
    noun = pl.col("noun")
    defined = pl.when(neighbour(_typed, -1, "").is_in(["is", ":"])).then(neighbour(noun, -2, None))
    # In "the {} app" the slot says which app.
    which = pl.when("after_determiner").then(neighbour(pl.when(~noun.str.contains("(?:s|ed)$")).then(noun), 1, None))
    # In "the event name is {}" it is neither the agent's nor the customer's.
    owner = pl.when(neighbour(_typed, -2, "") + " " + neighbour(_typed, -1, "") == "name is").then(
        neighbour(noun, -3, None)
    )
    return spans.with_columns(
        defined=pl.coalesce(owner + "_name", defined),
        which=which + "_name",
        cue=pl.col("lead").replace_strict(labels("slot_names"), default=None),
    )


def _with_roles(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `role`, for the agent's or the customer's name. A person who is only spoken of, as a doctor is, has none."""
    # A name that is spoken to follows a greeting, has an honorific, or is set off from its sentence: "Done, Ana."
    lead, counted = pl.col("lead"), pl.col("is_word") & ~_typed.is_in([*words("titles"), *words("honorifics")])
    spans = spans.with_columns(counted=counted, early=counted.cum_sum().over("row") <= 2)
    set_off = (pl.col("early") | lead.str.contains(r"^\p{P}$")) & ~neighbour(pl.col("counted"), 1, False)
    honoured = neighbour(_typed, 1, "").is_in(words("honorifics"))
    called = (set_off | honoured | lead.is_in(words("greetings"))).fill_null(False) & ~pl.col("after_determiner")
    spans = spans.with_columns(spoken_to=pl.col("addressed") | (pl.col("person") & called))
    # Its other uses go with those, as in "What is your address Ana?"
    spans = spans.with_columns(spoken_to=pl.col("spoken_to") | (pl.col("spoken_to").mean().over("word") >= _SOME))
    in_the_chat = (_kind == "name") | (_kind.is_null() & (pl.col("spoken_to").mean().over("place") > 0.5))
    # The name under "Kind regards," is a sentence of its own.
    signed = (pl.len().over("row") == 1) & (_typed.shift() == ",") & _typed.shift(2).is_in(words("introductions"))
    role = pl.when(pl.col("introduced") | signed).then(pl.lit("agent_name")).otherwise(pl.lit("customer_name"))
    return spans.with_columns(
        role=pl.when(in_the_chat, ~pl.col("defined").str.ends_with("_name").fill_null(False)).then(role)
    )


def _with_units(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `unit`, which is what a number counts."""
    plural = pl.when(_word.str.contains("[^s]s$")).then(_subject)
    after_adjective = pl.when(neighbour(_subject, 1, None).is_not_null()).then(neighbour(plural, 2, None))
    spans = spans.with_columns(unit=pl.coalesce(neighbour(plural, 1, None), after_adjective))
    # In "7 to 10 business days" both figures count days.
    opens_range = neighbour(_typed, 1, "").is_in(["to", "-", "–"]) & neighbour(pl.col("is_figure"), 2, False)
    return spans.with_columns(unit=pl.when(opens_range).then(neighbour(pl.col("unit"), 2, None)).otherwise("unit"))


def with_names(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `name`, which is null unless the span is a slot."""
    spans = _with_units(_with_roles(_with_hints(_with_kinds(spans)))).with_columns(
        id_name=_word.replace_strict(dict(pairs("id_names")), default=None).forward_fill(4).over("row")
    )
    # A value takes the name that most of its uses suggest, so "Berkeley" is a location even after "how about".
    hint = pl.coalesce("defined", "which", "cue")
    votes = hint.drop_nulls()
    agreed = pl.when(votes.len() > 1, votes.len() >= _SOME * pl.len()).then(votes.mode().sort().first()).over("word")
    name = (
        pl.when(pl.col("role").is_not_null())
        .then("role")
        .when(pl.col("password") & ~pl.col("person"))
        .then(pl.lit("password"))
        .when(_kind == "url")
        .then(pl.lit("link"))
        .when(_kind == "number")
        .then(pl.coalesce("number_of_" + pl.col("unit"), "id_name", "kind"))
        .when(_kind == "id")
        .then(pl.coalesce("id_name", "defined", pl.lit("reference")))
        .when(_kind == "value")
        .then(pl.coalesce("id_name", hint, pl.lit("detail")))
        .otherwise(pl.coalesce("kind", "defined", "which", agreed, "cue", pl.lit("name")))
    )
    return spans.with_columns(name=pl.when(_slot).then(name))
