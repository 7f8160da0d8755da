"""Find the vocabulary's likely typos."""

import difflib


def misspelt_words(words: list[str], known: list[bool]) -> frozenset[str]:
    """Words that a dictionary lacks, and that are a letter or so away from one that it has and the corpus uses."""
    sound = [word for word, is_known in zip(words, known, strict=True) if is_known and len(word) > 3]
    by_initial = {initial: [word for word in sound if word[0] == initial] for initial in {word[0] for word in sound}}
    return frozenset(
        word
        for word, is_known in zip(words, known, strict=True)
        if not is_known
        and word.isalpha()
        # An ending makes another word, not a typo: "refunds".
        and any(
            not word.startswith(twin) for twin in difflib.get_close_matches(word, by_initial.get(word[0], []), 1, 0.85)
        )
    )
