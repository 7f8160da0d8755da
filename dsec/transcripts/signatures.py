"""What two replies must share to be paraphrases, however alike they read: their slots, and being negated or not."""

import numpy as np
import polars as pl

from dsec.arrays import Floats
from dsec.transcripts.redact import SLOT_KINDS

# One name comes and goes freely ("Thanks" and "Thanks, {name}"), and an id may be part of a name.
_NAME_WEIGHT = 0.35
_KINDS = [kind for kind in SLOT_KINDS if kind not in ("name", "value", "id")]
_MOST = 3
_NEGATION = (
    r"n't\b|\b(?:no|not|never|nope|none|cannot|cant|dont|doesnt|didnt|isnt|wont|unable|unavailable|unsuccessful"
    r"|ineligible|invalid|incorrect|failed|denied|declined|rejected|refused"
    r"|nicht|keine?n?|pas|non|não|niet|geen|不|没有?|无法|不能|不是|未)\b"
)
_POLITE_NEGATION = r"\b(?:no (?:problem|worries)|not a problem|(?:don't|do not) (?:worry|hesitate|mind)|不 客气)"


def signatures(messages: list[str]) -> Floats:
    """Shape (messages, kinds + 2), from `Vocabulary.decode`: how many slots of each kind, and 1 if negated."""
    texts = pl.Series(messages, dtype=pl.String)
    slots = [texts.str.count_matches(f"{{{kind}}}", literal=True).clip(upper_bound=_MOST) for kind in _KINDS]
    names = texts.str.count_matches(r"\{(?:name|value|id)\}").clip(upper_bound=_MOST) * _NAME_WEIGHT
    negated = texts.str.replace_all(_POLITE_NEGATION, "").str.contains(_NEGATION)
    return np.column_stack([column.to_numpy() for column in (*slots, names, negated)]).astype(np.float32)
