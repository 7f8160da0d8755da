"""Decide which places of the agents' sentences are slots, by comparing the sentences that agree around them.

A span that is no constant is a slot where the sentences differ, and the texts in its place (its *rivals*) belong to
their conversations: they are names, figures, unknown words, or words that the customer supplied.
"""

import polars as pl

from dsec.config import Settings
from dsec.slots.constant_spans import NEARLY_ALL, SELDOM, unprompted, with_constants
from dsec.slots.names_and_passwords import FEWEST_OTHER_WORDS
from dsec.slots.observations import WIDESPREAD
from dsec.slots.spans import spans_of
from dsec.text.tokens import neighbour
from dsec.text.word_lists import words

_ROUNDS = 2  # The values found in one round show more places to be open in the next.
_FEWEST_RIVALS = 3

_word = pl.col("word")


def _with_open_places(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `open`: whether the other texts in a span's place are many, and mostly belong to their conversations.

    It is null where the place has too few uses to tell, or the sentence no other words.
    """

    def among_rivals(flag: pl.Expr) -> pl.Expr:
        return flag.sum().over("place") - flag.sum().over("place", "word")

    # Capitals alone make no slot in a sentence that would then say little, as "Tap Settings." would.
    worded = pl.col("other_words") >= FEWEST_OTHER_WORDS
    spans = spans.with_columns(other_words=(pl.col("is_word") & ~pl.col("member")).sum().over("row"))
    counted = pl.col("is_word") | pl.col("kind").is_not_null()
    belongs = counted & (pl.col("belongs") | pl.col("kind").is_not_null() | (pl.col("proper_noun") & worded))
    rivals = among_rivals(counted)
    varied = (
        among_rivals(pl.struct("place", "word").is_first_distinct() | pl.col("kind").is_not_null()) >= _FEWEST_RIVALS
    )
    is_open = (among_rivals(belongs) >= 0.5 * rivals) & varied & (rivals >= (1 - NEARLY_ALL) * pl.len().over("place"))
    return spans.with_columns(
        open=pl.when(
            pl.len().over("place") > _FEWEST_RIVALS, pl.col("other_words") > (pl.col("is_word") & ~pl.col("member"))
        ).then(is_open & ~pl.col("constant"))
    )


def _with_slots(spans: pl.DataFrame, evidence: int) -> pl.DataFrame:
    """Add `slot`, and `usually`, the share of a text's places that are open.

    A text is judged by its own place and by all its places, so "again" is no slot in "Thanks again".
    """
    view = ("skeleton", "position")
    spans = spans.with_columns(alike=pl.len().over("place", "word"))
    # Where every use of a sentence has the same text, the sentences do not differ.
    agreed = (
        pl.col("member")
        & (_word.n_unique().over(view) == 1)
        & ((unprompted.over(view) > 1) | (pl.col("customer").n_unique().over(view) >= evidence))
    )
    spans = spans.with_columns(
        here=pl.when(agreed)
        .then(0.0)
        .otherwise((pl.col("open") | (pl.col("proper_noun") & pl.col("supplied"))).cast(pl.Float64))
    )
    here, unsure = pl.col("here"), pl.col("proper_noun") | pl.col("supplied") & pl.col("member")
    usually = here.mean().over("word").fill_null(unsure.cast(pl.Float64))
    # Someone who uses capitals would have given one to a name, so "their phone number" holds no value. A word can
    # still stand for a date or a time, as "today" does.
    uncapitalised = ~pl.col("piece").str.contains(r"\p{Lu}") & pl.col("in_mixed_case")
    ordinary = pl.col("everyday") & (uncapitalised | ~pl.col("member"))
    among_dates = pl.col("kind").is_in(["date", "time"]).fill_null(False).mean().over("place") > SELDOM
    # So can one of many alternatives that customers name themselves, such as the goods in "A new lamp is on its way".
    among_goods = pl.col("supplied") & (pl.col("alike").max().over("place") <= SELDOM * pl.len().over("place"))
    value = (
        pl.col("is_word")
        & (~ordinary | among_dates | among_goods)
        & ((here.fill_null(usually) + 2 * usually) / 3 >= 0.5)
    )
    slot = pl.when(pl.col("kind").is_not_null() | pl.col("private")).then(True).otherwise(value)
    spans = spans.with_columns(slot=slot & ~pl.col("constant"), usually=usually)
    # A proper noun is one more value where most sentences have a slot, and hardly any has other fixed text.
    slots = pl.col("slot").sum().over("place")
    among_slots = (slots >= NEARLY_ALL * (pl.len().over("place") - pl.col("alike"))) & (
        slots > pl.max_horizontal("alike", evidence)
    )
    name = pl.col("proper_noun") & ~pl.col("constant") & ~_word.is_in(words("titles"))
    return spans.with_columns(slot=pl.col("slot") | (name & among_slots))


def _with_doubt(spans: pl.DataFrame) -> pl.DataFrame:
    """Add `doubtful`, for a text that is neither a slot nor a constant, and might be a value.

    Such a text is often a slot elsewhere, or it looks like a name and has no capitals or other words to be judged by.
    It is a `likely_value` if it has no capitals and mostly stands among values, as "francisco" does among towns.
    """
    meaningful, member = pl.col("is_word") & ~_word.is_in(words("stop_words")), pl.col("member")
    # A word that is rare in the language may still be this trade's own, as "reservation" is.
    of_the_trade = pl.col("customer").n_unique().over("word") > WIDESPREAD * pl.col("customer").n_unique()
    unusual = member | (~pl.col("everyday") & _word.str.contains(r"\p{Latin}") & ~of_the_trade)
    alone = member & (meaningful.sum().over("row") == 1)
    might_be_value = (pl.col("usually") >= SELDOM) | (unusual & ~pl.col("in_mixed_case")) | alone
    doubtful = meaningful & ~pl.col("slot") & ~pl.col("constant") & might_be_value
    in_open_places = pl.col("open").fill_null(True) & (pl.col("usually") >= 0.5)
    return spans.with_columns(doubtful=doubtful, likely_value=doubtful & in_open_places & ~pl.col("in_mixed_case"))


def compare_sentences(tokens: pl.DataFrame, runs: pl.Series, settings: Settings) -> pl.DataFrame:
    """The spans of all sentences, with `slot` and `doubtful`. `runs` tells which sentences were sent together."""
    is_word, capital = pl.col("is_word"), pl.col("capital")
    always_capital = capital.filter(~pl.col("opens")).mean().over("word") > NEARLY_ALL
    # Any sentence opens with a capital, so its first word joins the name after it only if it has one elsewhere.
    opens_a_name = pl.col("opens") & always_capital & neighbour(capital, 1, False)
    tokens = tokens.with_columns(capital=capital | opens_a_name.fill_null(False))
    # A dictionary's word that is typed in lower case is ordinary, however seldom this corpus has it.
    unheard_of = pl.col("rare") & (capital | ~pl.col("known"))
    tokens = tokens.with_columns(
        proper_noun=is_word & capital & always_capital,
        belongs=is_word & (unheard_of | pl.col("private") | pl.col("of_conversation")),
    )
    found = pl.Series("word", [], pl.String)
    for _ in range(_ROUNDS):
        tokens = tokens.with_columns(belongs=pl.col("belongs") | (is_word & _word.is_in(found.implode())))
        spans = spans_of(tokens.with_columns(suspect=pl.col("belongs") | (is_word & capital)), settings.word_evidence)
        spans = _with_slots(_with_open_places(with_constants(spans, runs, settings)), settings.word_evidence)
        in_slots = spans.filter(is_word).select(pl.col("word").str.split(" "), "slot").explode("word")
        found = in_slots.group_by("word").agg(pl.col("slot").mean()).filter(pl.col("slot") > 0.5)["word"]
    return _with_doubt(spans)
