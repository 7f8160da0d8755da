"""Tell replies that are about something from pleasantries, in any language and with no word list.

A word that names a subject, such as "refund", comes up again and again in a few conversations. A word such as
"pleasure" is spread over them as if by chance. The gap is the word's residual IDF.
"""

import numpy as np
import polars as pl

from dsec.arrays import Floats, Ragged
from dsec.transcripts.sample import Sample

_TELLING_WORDS = 2
_PLAINLY_TOPICAL = 0.75  # This quantile of the texts sets the scale, since longer conversations repeat more words.


def _residual_idf(sample: Sample) -> Floats:
    """For each entry of the vocabulary. It is 0 for slots and punctuation."""
    tokens = sample.messages.take(sample.turns["message"].to_numpy())
    uses = pl.DataFrame({"word": tokens.values, "turn": tokens.row_of_value}).unique()
    conversations = sample.turns["conversation"]
    words = (
        uses.with_columns(conversations.gather(uses["turn"]))
        .group_by("word")
        .agg(turns=pl.len(), conversations=pl.col("conversation").n_unique())
    )
    count = conversations.n_unique()
    by_chance = count * -np.expm1(words["turns"].to_numpy() / -count)
    residuals = np.zeros(len(sample.vocabulary))
    residuals[words["word"]] = np.log(by_chance / words["conversations"].to_numpy()).clip(0)
    return residuals * [word[0].isalpha() for word in sample.vocabulary.words]


def topicality(texts: Ragged, sample: Sample) -> Floats:
    """From 0 to 1 for each text's tokens, by its most telling words. It is 1 for all if no word tells anything."""
    words = pl.DataFrame({"text": texts.row_of_value, "word": texts.values}).unique()
    residuals = words.with_columns(residual=_residual_idf(sample)[words["word"].to_numpy()])
    sums = residuals.group_by("text").agg(pl.col("residual").top_k(_TELLING_WORDS).sum())
    scores = np.bincount(sums["text"], sums["residual"], len(texts))
    scale = np.quantile(scores, _PLAINLY_TOPICAL)
    return (scores / scale).clip(max=1) if scale else np.ones(len(texts))
