"""What the tests of slots and wordings share."""

import polars as pl
from building import chats, sample_of

SYLLABLES = ["bor", "dal", "fen", "gri", "hol", "kas", "lum", "mor", "nev", "pry"]
SURNAMES = [f"{first}{second}".title() for first in SYLLABLES for second in SYLLABLES[:4]]


def shown(conversations, **settings):
    """The wordings that a template could have."""
    table = conversations if isinstance(conversations, pl.DataFrame) else chats(conversations)
    return set(sample_of(table, **settings).wordings.filter("eligible")["wording"])
