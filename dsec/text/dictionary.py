"""What is known of words before any chat is read: which are common in some language, and which are people's names."""

import pkgutil
from functools import cache
from importlib import import_module

import polars as pl

_NEGLIGIBLE = 0.05  # of the corpus's words


def frequencies(words: pl.Series, counts: pl.Series) -> pl.Series:
    """How often each lower-case word occurs in ordinary text in the corpus's languages, by wordfreq.

    It is 0 for a word that occurs less than once in a million. It is null for a word in another script than the Latin
    one, because the lists for those divide words otherwise than our tokens do.
    """
    import wordfreq  # noqa: PLC0415 (only a build needs it)

    found = pl.select(pl.when(words.str.contains(r"^\p{Latin}+$")).then(0.0)).to_series()
    spelt = words.str.replace_all("ß", "ss").to_list()
    negligible = _NEGLIGIBLE * float(counts.filter(found == 0).sum())
    for language in dict.fromkeys(["en", "de", "fr", "es", *sorted(wordfreq.available_languages("small"))]):
        listed = wordfreq.get_frequency_dict(language, "small")
        here = pl.Series([listed.get(word, 0.0) for word in spelt], dtype=pl.Float64)
        # A language counts only if it explains a good part of the corpus, or else its words would hide names.
        if language == "en" or counts.filter((found == 0) & (here > 0)).sum() > negligible:
            found = found.zip_with(found.is_null() | (found >= here), here)
        if counts.filter(found == 0).sum() <= negligible:
            break
    return found


@cache
def listed_names() -> tuple[pl.Series, ...]:
    """Given names and surnames, in lower case, from Faker's lists for about eighty locales."""
    locales = import_module("faker.providers.person")
    providers = [
        import_module(f"{locales.__name__}.{module.name}").Provider for module in pkgutil.iter_modules(locales.__path__)
    ]

    def of_kind(kind: str) -> pl.Series:
        lists = [getattr(provider, kind, ()) for provider in providers]
        return pl.Series([name.lower() for names in lists if not isinstance(names, property) for name in names])

    return of_kind("first_names").unique(), of_kind("last_names").unique()
