"""What is known of words before any chat is read: which are common in some language, and which are people's names."""

import pkgutil
from functools import cache
from importlib import import_module

import polars as pl

_NEGLIGIBLE = 0.05  # of the corpus's words
_EVERYDAY = 1e-5  # About seven thousand words of a language are more frequent than this.
_STEM = 5  # letters


def _frequencies(language: str) -> dict[str, float]:
    """wordfreq's list of the words that occur at least once in a million."""
    import wordfreq  # noqa: PLC0415 (only a build needs it)

    return wordfreq.get_frequency_dict(language, "small")


def _in_own_languages(spelt: list[str], counts: pl.Series) -> tuple[pl.Series, list[str]]:
    """Each word's highest frequency in the corpus's languages, and those languages."""
    import wordfreq  # noqa: PLC0415 (only a build needs it)

    found, languages = pl.zeros(len(spelt), eager=True), []
    negligible = _NEGLIGIBLE * float(counts.sum())
    for language in dict.fromkeys(["en", "de", "fr", "es", *sorted(wordfreq.available_languages("small"))]):
        listed = _frequencies(language)
        here = pl.Series([listed.get(word, 0.0) for word in spelt], dtype=pl.Float64)
        # A language counts only if it explains a good part of the corpus, or else its words would hide names.
        if language == "en" or counts.filter((found == 0) & (here > 0)).sum() > negligible:
            found = found.zip_with(found >= here, here)
            languages.append(language)
        if counts.filter(found == 0).sum() <= negligible:
            break
    return found, languages


def _fragments(word: str) -> set[str]:
    """Two words share one of these if they are a slip of the finger apart, or have a stem in common."""
    slips = (word[:at] + word[at + 1 :] for at in range(len(word)))
    return {word, *slips, *(word[at : at + _STEM] for at in range(len(word) - _STEM + 1))}


@cache
def _everyday_fragments(language: str) -> frozenset[str]:
    everyday = (word for word, frequency in _frequencies(language).items() if frequency > _EVERYDAY)
    return frozenset(fragment for word in everyday for fragment in _fragments(word))


def _resembles_a_word(word: str, language: str) -> bool:
    """Whether it may be a typing error for an everyday word, or be made from one, as "logout" is."""
    listed = _frequencies(language)
    halves = (half for size in range((len(word) + 1) // 2, len(word)) for half in (word[:size], word[-size:]))
    return any(listed.get(half, 0.0) > _EVERYDAY for half in halves) or not _everyday_fragments(language).isdisjoint(
        _fragments(word)
    )


def _has_everyday_stem(word: str, languages: list[str]) -> bool:
    """For a word whose parts wordfreq lists apart: "l'appareil", "app's", or a Korean word with its endings."""
    if "'" in word:
        stems = [max(word.split("'"), key=len)]
    else:
        # One syllable shows nothing, because names are made of the same ones.
        stems, languages = [word[:size] for size in range(2, len(word) + 1)], ["ko"]
    return any(_frequencies(language).get(stem, 0.0) > _EVERYDAY for stem in stems for language in languages)


def look_up(words: pl.Series, counts: pl.Series) -> pl.DataFrame:
    """What wordfreq's lists for the corpus's languages show of each lower-case word.

    `known`     it is in the dictionary, or its stem is an everyday word
    `uncommon`  it is in Latin letters, and not in the dictionary
    `strange`   it is uncommon, and looks like no everyday word
    `everyday`  it is one of its language's commonest. This is null for a word in another script than the Latin one,
                because the lists for those divide words otherwise than our tokens do.
    """
    latin, joined = (words.str.contains(kind).arg_true() for kind in (r"^\p{Latin}+$", r"^\p{Hangul}+$|\p{L}'"))
    spelt = words.gather(latin).str.replace_all("ß", "ss").to_list()
    frequency, languages = _in_own_languages(spelt, counts.gather(latin))
    strange = [
        not found and not any(_resembles_a_word(word, language) for language in languages)
        for word, found in zip(spelt, frequency, strict=True)
    ]

    def flags(rows: pl.Series, values: pl.Series | list[bool], elsewhere: bool | None = False) -> pl.Series:
        return pl.repeat(elsewhere, len(words), dtype=pl.Boolean, eager=True).scatter(rows, values)

    with_stem = flags(joined, [_has_everyday_stem(word, languages) for word in words.gather(joined)])
    return pl.DataFrame(
        {
            "known": flags(latin, frequency > 0) | with_stem,
            "uncommon": flags(latin, frequency == 0),
            "strange": flags(latin, strange),
            "everyday": flags(latin, frequency > _EVERYDAY, None),
        }
    )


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
