"""Find people's names and passwords, which are never spelt out however many customers were sent them."""

import polars as pl

from dsec.text.dictionary import listed_names
from dsec.text.tokens import neighbour
from dsec.text.word_lists import words

_OFTEN = 0.25
FEWEST_OTHER_WORDS = 3
"""With fewer words than this, a sentence says too little once a name in it is a slot."""

_word = pl.col("word")


def _follows(list_name: str) -> pl.Expr:
    """Whether a token comes straight after an entry of the list. A comma or a full stop may stand between them."""
    last, second_last = (neighbour(_word, -back, "") for back in (1, 2))
    entries = words(list_name)
    return (
        last.is_in(entries)
        | (second_last + " " + last).is_in(entries)
        | (last.is_in([",", "."]) & second_last.is_in(entries))
    )


def _mostly(flag: str) -> pl.Expr:
    return pl.col(flag).mean().over("word") > 0.5


def _is_password() -> pl.Expr:
    only_there = pl.col("announced").sum().over("word") > 0.5 * pl.col("count")
    return pl.col("announced") & only_there & ~pl.col("rare") & ~_word.is_in(words("password_states"))


def _completes_a_phrase(evidence: int) -> pl.Expr:
    """Whether an everyday word is what usually follows a greeting, as in "Great job!". Names there would vary."""
    in_place_of_a_name = pl.col("listed") & pl.col("addressed")
    return (
        pl.col("everyday")
        & ~pl.any_horizontal("capital", "introduced")
        & (in_place_of_a_name.sum().over("previous", "word") > 0.5 * in_place_of_a_name.sum().over("previous"))
        & (pl.col("customer").n_unique().over("previous", "word") >= evidence)
    )


def _is_name() -> pl.Expr:
    """Many given names are also words, so one that is in the dictionary also has to stand as a name does."""
    capital, uncommon, listed, addressed = map(pl.col, ("capital", "uncommon", "listed", "addressed"))
    ordinary = pl.col("everyday") | ((~capital).filter(~pl.col("opens")).mean().over("word").fill_null(0) > 0.2)
    has_capital = pl.col("piece").str.contains(r"\p{Lu}")
    called = has_capital & pl.col("opens") & (neighbour(_word, 1, "") == ",")
    before_surname = has_capital & neighbour(capital & (listed | uncommon) & ~pl.col("everyday"), 1, False)
    signed = has_capital & ~ordinary & (capital | neighbour(capital, 1, True))
    often_addressed = (addressed.mean().over("word") > _OFTEN) & ~pl.col("in_phrase")
    as_given_name = uncommon | called | before_surname | signed | (capital & addressed) | often_addressed
    surname = pl.col("listed_surname") & has_capital & uncommon
    return (
        surname
        | (listed & as_given_name)
        | (addressed & pl.col("unlisted_name"))
        | (pl.col("titled") & _mostly("titled"))
        | (pl.col("introduced") & capital & uncommon)
    )


def _is_unlisted_name() -> pl.Expr:
    """Whether a word that may not be stored looks and stands like a name, in a sentence that says enough without it.

    Spelling rules out most typing errors, and the sentence's length the labels of buttons, as in "Tap Unsync."
    A word with capitals side by side is more often an abbreviation, as "CVV" is.
    """
    ends_a_clause = ~neighbour(pl.col("is_word"), 1, False) & (neighbour(_word, 1, "") != "-")
    sound = (pl.col("is_word") & ~pl.any_horizontal("rare", "uncommon")).sum().over("row") >= FEWEST_OTHER_WORDS
    spelt_as_a_name = pl.col("strange") & ~pl.col("piece").str.contains(r"\p{Lu}{2}")
    return pl.col("rare") & spelt_as_a_name & (pl.col("capital") | ends_a_clause) & sound


def with_private_words(tokens: pl.DataFrame, evidence: int) -> pl.DataFrame:
    """Add `person`, `password`, `private` for either and for a name of unknown kind, and `introduced`.

    It also adds `addressed`, for a word that stands where a name would after a greeting or an introduction.
    """
    formulas = [*words("titles"), *words("greetings"), *words("courtesies"), *words("negations"), "yes"]
    given_names, surnames = listed_names()
    could_be_name = pl.col("is_word") & ~_word.is_in(formulas)
    tokens = tokens.with_columns(
        listed=_word.str.strip_suffix("'s").is_in(given_names.implode()),
        listed_surname=_word.is_in(surnames.implode()),
        titled=_follows("titles") | neighbour(_word, 1, "").is_in(words("honorifics")),
        introduced=_follows("introductions"),
        addressed=(_follows("greetings") & ~neighbour(pl.col("is_word") & ~pl.col("capital"), 1, False))
        | _follows("introductions"),
        announced=pl.col("is_word") & _follows("password_announcements") & ~neighbour(_word, -1, "").is_in([",", "."]),
        previous=neighbour(_word, -1, ""),
        unlisted_name=_is_unlisted_name(),
    )
    # Only a few words are given names, and grouping all the others would take seconds.
    named = tokens.filter("listed").select(_completes_a_phrase(evidence)).to_series()
    tokens = tokens.with_columns(in_phrase=tokens["listed"].clone().scatter(tokens["listed"].arg_true(), named))
    plain = _word.is_in(words("stop_words")) & ~(pl.col("opens") & (neighbour(_word, 1, "") == ","))
    tokens = tokens.with_columns(person=could_be_name & ~plain & _is_name())
    unusual = ~pl.col("everyday") & _word.str.contains(r"^\p{Latin}+$")
    after_given_name = neighbour(pl.col("listed") & ~_word.is_in(words("stop_words")), -1, False)
    tokens = tokens.with_columns(after_given_name=after_given_name)
    after_name = neighbour(pl.col("person"), -1, False) & (pl.col("capital") | pl.col("uncommon"))
    surname = could_be_name & (after_name | (unusual & (pl.col("after_given_name").mean().over("word") > 0.8)))
    tokens = tokens.with_columns(person=pl.col("person") | surname, password=_is_password())
    return tokens.with_columns(private=pl.any_horizontal("person", "password", "unlisted_name"))
