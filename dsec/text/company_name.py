"""Find the company's name among the agents' wordings."""

from collections.abc import Callable

import polars as pl

from dsec.text.figures import IMPERSONAL_MARK
from dsec.text.tokens import SLOT

_NOUNS = 0.25  # More than this share of the different words have a capital only where nouns do.
_WIDESPREAD = 0.01  # The company's name is in at least this share of the wordings.
_CAPITALISED = 0.7  # A name has a capital in more than this share of its uses inside a sentence.


def company_name(wordings: pl.Series, knows: Callable[[list[str]], list[bool]]) -> str | None:
    """The commonest name that a pretrained model does not know, which is usually the company's own.

    The model reads such a name as several rare words, and then finds any two sentences that have it alike.
    """
    inner = wordings.str.replace_all(f"{SLOT}|{IMPERSONAL_MARK}", "").str.extract_all(r"\b,? \p{Latin}+").explode()
    word, capital = pl.col("word"), pl.col("word").str.contains(r"^\p{Lu}")
    uses = inner.drop_nulls().str.strip_chars(", ").to_frame("word")
    names = uses.filter(capital, capital.mean().over(word.str.to_lowercase()) > _CAPITALISED).group_by(word).len()
    # German gives every noun a capital, so there the commonest of them may be no name.
    if len(names) > _NOUNS * uses["word"].n_unique():
        return None
    common = names.filter(pl.col("len") >= _WIDESPREAD * len(wordings)).sort("len", word, descending=True)["word"]
    return next((name for name, known in zip(common, knows(common.to_list()), strict=True) if not known), None)
