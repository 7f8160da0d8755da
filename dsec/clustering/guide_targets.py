"""The targets that `z` learns to predict: for each reply, a vector of its purpose, its meaning and its slots.

Conversations and the pretrained model are needed only to make the targets. The trained encoder needs neither.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dsec.arrays import Floats, unit_rows
from dsec.clustering.context import Context, find_context
from dsec.clustering.smoothing import smoothed
from dsec.config import Settings
from dsec.embeddings.lexical import lexical_vectors, principal_axes
from dsec.sameness.embedders import PretrainedVectors, pretrained_embedder
from dsec.text.paraphrase_features import paraphrase_features
from dsec.transcripts.sample import Sample

_LEXICAL_DIMENSIONS = 600
_TEXT_DIMENSIONS = 64
_TEXT_WEIGHT, _SLOT_WEIGHT = 0.8, 0.8
_FULL_STRENGTH = 2  # The sum of squared correlations at which the context gets its whole weight.
_SCALE = 4.8  # At this scale, the Student-t kernel tells neighbouring clusters apart.


@dataclass(frozen=True)
class Targets:
    pretrained: PretrainedVectors | None
    embeddings: Floats
    """Unit vectors of each reply's text alone: the pretrained model's, or else lexical ones."""
    paraphrase: float
    """The cosine between `embeddings` at which two replies are worded alike."""
    vectors: Floats
    """The targets themselves, of shape (replies, latent)."""
    features: Floats
    context: Context

    @property
    def strength(self) -> float:
        return strength_of(self.context)


def strength_of(context: Context) -> float:
    """How well replies predict their context, from 0 to 1."""
    return context.coverage * min(1.0, float(np.square(context.correlations).sum()) / _FULL_STRENGTH)


def _reduced(vectors: Floats, dimensions: int) -> Floats:
    centred = vectors - vectors.mean(0)
    reduced = centred @ principal_axes(centred, dimensions)
    return np.pad(reduced, ((0, 0), (0, dimensions - reduced.shape[1]))).astype(np.float32)


def _lexical(sample: Sample) -> Floats:
    return lexical_vectors(sample.replies, sample.uses(sample.trained_on), _LEXICAL_DIMENSIONS)


def _reply_embeddings(sample: Sample, pretrained: PretrainedVectors) -> Floats:
    """The mean of a reply's sentences' vectors, weighted by their length."""
    vectors = pretrained_embedder(pretrained)(sample.wordings["wording"]).vectors
    replies = sample.turns["message"].gather(sample.sentences["turn"]).to_numpy()
    lengths = np.sqrt(sample.sentences["wording"].str.len_chars().to_numpy(), dtype=np.float32)
    shape = (len(sample.replies), len(vectors))
    return unit_rows(sparse.csr_matrix((lengths, (replies, sample.sentences["row"].to_numpy())), shape) @ vectors)


def make_targets(sample: Sample, pretrained: PretrainedVectors | None, settings: Settings) -> Targets:
    words = _lexical(sample)
    sentences = _reply_embeddings(sample, pretrained) if pretrained else words[:, :0]
    context = (
        find_context(sample, words, np.hstack([words, sentences])) if settings.guide.context else Context.none(sample)
    )
    slots = paraphrase_features(sample.vocabulary.decode(sample.replies)) * settings.guide.slots
    strength = strength_of(context)
    purpose = strength * unit_rows(context.predicted * context.correlations**1.5)
    meaning = unit_rows(_reduced(np.hstack([sentences, words / 2]), _TEXT_DIMENSIONS))
    text = _TEXT_WEIGHT * smoothed(meaning, np.bincount(sample.reply_of_turn), 1 - strength)
    length = np.hypot(strength, _TEXT_WEIGHT)
    joined = np.hstack([purpose / length, text / length, slots * _SLOT_WEIGHT / np.hypot(1, _TEXT_WEIGHT)])
    return Targets(
        pretrained,
        embeddings=sentences if pretrained else unit_rows(words),
        paraphrase=0.75 if pretrained else 0.4,
        vectors=_SCALE * _reduced(joined, settings.network.latent),
        features=slots,
        context=context,
    )
