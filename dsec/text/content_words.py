"""Reduce a wording to what it says: its words without courtesies, and with one word for each group of synonyms."""

from itertools import permutations

import polars as pl

from dsec.arrays import Flags, Ints
from dsec.text.figures import ANY_FIGURE, IMPERSONAL_MARK, as_digits, marks, mask_figures
from dsec.text.tokens import SLOT, mark_word_breaks
from dsec.text.word_lists import groups, words

_COMPOSED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
SLOT_WORD = "_"
# A person's name comes and goes freely, as in "Thanks" and "Thanks, {customer_name}".
_NAME_SLOT = r"\{(?:customer_|agent_)name\w*\}"
_LONGEST_PREFIX, _SHORTEST_STEM = 3, 5
_ORDERED_NUMBERS = 8


def _spaced(phrases: list[str]) -> list[str]:
    """Each word gets a space of its own on both sides, so that only whole words match and neighbours can too."""
    return [f" {phrase.replace(' ', '  ')} " for phrase in phrases]


def _with_contractions_split(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace_many(["can't", "won't", "cannot"], ["can not", "will not", "can not"])
        .str.replace_all("n't", " not", literal=True)
        .str.replace_all(r"(\w)'(s|m|re|ve|ll|d)\b", "${1} '${2}")
    )


def _phrases(entries: list[str]) -> list[str]:
    return _spaced(pl.select(_with_contractions_split(pl.lit(pl.Series(entries)))).to_series().to_list())


def content_words(wordings: pl.Series) -> pl.Series:
    """A list of lower-case words for each wording. Every figure and every slot that is no name is `SLOT_WORD`."""
    masked = mask_figures(wordings).str.replace_all(_NAME_SLOT, " ").str.replace_all(SLOT, f" {SLOT_WORD} ")
    synonyms = {entry: group[0].replace(" ", "_") for group in groups("synonyms") for entry in group}
    text = _with_contractions_split(pl.lit(mark_word_breaks(masked)).str.to_lowercase())
    spaced = " " + text.str.extract_all(r"'?[\p{L}\p{M}_]+(?:'\p{L}+)?").list.join("  ") + " "
    return pl.select(
        spaced.str.replace_many(_phrases(sorted(words("courtesies"), key=len, reverse=True)), [""], leftmost=True)
        .str.replace_many(
            _phrases(longest_first := sorted(synonyms, key=len, reverse=True)),
            _spaced([synonyms[entry] for entry in longest_first]),
            leftmost=True,
        )
        .str.extract_all(r"\S+")
    ).to_series()


def is_negated(content: pl.Series) -> Flags:
    """For each list of `content_words`. Languages that have no list of negations rely on minimal pairs."""
    return content.list.eval(pl.element().is_in(words("negations"))).list.any().to_numpy()


def subjects_of(content: pl.Series) -> pl.Series:
    """Each list of `content_words` without stop words, slots, and the phrases that synonyms stand for."""
    return content.list.filter(~pl.element().is_in(words("stop_words")) & ~pl.element().str.contains(SLOT_WORD))


def _lists_by_row(items: pl.DataFrame, count: int) -> pl.Series:
    """From a table of `row` and `item`, a list for each of `count` rows."""
    rows = pl.select(row=pl.int_range(count, dtype=pl.UInt32))
    return rows.join(items.group_by("row").agg("item"), on="row", how="left", maintain_order="left")["item"].fill_null(
        []
    )


def opposites_of(content: pl.Series) -> pl.Series:
    """For each list of `content_words`, the words that it lacks and that would contradict one that it has.

    Those are a word's listed opposites, and in any language the word without a short prefix: "unlocked" gives "locked".
    """
    own, word = content.to_frame("item").with_row_index("row").explode("item").drop_nulls(), pl.col("item")
    listed = [pair for group in groups("opposites") for pair in permutations(group, 2)]
    opposed = own.join(pl.DataFrame(listed, ["item", "opposite"], orient="row"), on="item").select(
        "row", item="opposite"
    )
    stems = (
        own.filter(word.str.len_chars() >= prefix + _SHORTEST_STEM).with_columns(word.str.slice(prefix))
        for prefix in range(1, _LONGEST_PREFIX + 1)
    )
    return _lists_by_row(pl.concat([opposed, *stems]).join(own, on=["row", "item"], how="anti"), len(content))


def figures_of(wordings: pl.Series) -> pl.Series:
    """A list of the figures that each wording spells out, and of the order of each two plain numbers, as "10 30"."""
    found = wordings.str.replace_all(f"{SLOT}|{IMPERSONAL_MARK}", " ").str.extract_all(ANY_FIGURE)
    figures = found.list.eval(as_digits(pl.element().str.to_lowercase()))
    plain = figures.list.filter(pl.element().str.contains(r"^\d+$")).list.head(_ORDERED_NUMBERS)
    numbers = plain.to_frame("item").with_row_index("row").explode("item").drop_nulls().with_row_index("position")
    ordered = (
        numbers.join(numbers, on="row", suffix="_later")
        .filter(pl.col("position") < pl.col("position_later"))
        .select("row", item=pl.col("item") + " " + pl.col("item_later"))
    )
    return figures.list.concat(_lists_by_row(ordered, len(figures))).list.sort()


def typed_lengths(texts: pl.Series) -> Ints:
    """In characters, but one of Chinese, Japanese or Korean counts twice, since it takes at least two keys."""
    return (texts.str.len_chars() + texts.str.count_matches(_COMPOSED)).cast(pl.Int64).to_numpy()


def spelt_lengths(wordings: pl.Series) -> Ints:
    return typed_lengths(wordings.str.replace_all(SLOT, ""))


def as_spoken(wordings: pl.Series, company: str | None) -> pl.Series:
    """For a pretrained model, which has never seen a slot: `{order_number}` becomes `number`.

    It would read an anonymiser's mark or the `company`'s name as several rare words that outweigh the rest, so each
    becomes one plain word. So do the name's other spellings, such as "Acme" and "AcmeCorp", which begin alike.
    """
    names = IMPERSONAL_MARK if company is None else rf"{IMPERSONAL_MARK}|\b{company[:4]}(?:\p{{Latin}}|-\p{{Lu}})*"
    return (
        wordings.str.replace_all(r"\{(?:\w+_)?([A-Za-z]+)(?:_\d+)?\}", "${1}")
        .str.replace_all("[{}]", "")
        .str.replace_all(marks("URL|LINK"), "link")
        .str.replace_all(names, "company")
    )
