"""Where the rule's embeddings come from: the pretrained model, or a pool's own encoder where there is none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dsec.arrays import Flags, Floats, Ragged, unit_rows
from dsec.sameness.rule import Embeddings
from dsec.text.content_words import as_spoken
from dsec.text.template_syntax import as_masked
from dsec.text.tokens import tokenize
from dsec.text.vocabulary import Vocabulary
from dsec.training.process_group import ALONE

if TYPE_CHECKING:
    from dsec.embeddings.pretrained import PretrainedEncoder

Embed = Callable[[pl.Series], Embeddings]
"""From wordings in format syntax."""

PRETRAINED_PARAPHRASE, ENCODER_PARAPHRASE = 0.81, 0.9
_NAME_BYTES, _FOREIGN_LENGTH = 16, 0.5


@dataclass(frozen=True)
class PretrainedVectors:
    model: str
    texts: pl.Series
    """What the model was given, each once."""
    vectors: Floats
    company: str | None = None
    """The name that the model was given as "company"."""


def _foreign(texts: pl.Series, knows: Callable[[list[str]], list[bool]]) -> Flags:
    """Whether a model does not know most of each text's words, and those are longer than a product's name."""
    words = texts.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}]+")
    distinct = words.explode().drop_nulls().unique()
    known = distinct.filter(pl.Series(knows(distinct.to_list()), dtype=pl.Boolean))
    unknown = words.list.filter(~pl.element().is_in(known.implode()))
    most = unknown.list.len() > words.list.len() / 2
    return (most & (unknown.list.join("").str.len_bytes() > _NAME_BYTES)).to_numpy()


def pretrained_embedder(known: PretrainedVectors, loaded: PretrainedEncoder | None = None) -> Embed:
    """Unless it is `loaded` already, the model is loaded only if a text comes that is not among the `known`.

    The English model finds all texts of another language alike. Their vectors are therefore shortened, so that such a
    text matches only one with the same words.
    """
    from dsec.embeddings.pretrained import ENGLISH, PretrainedEncoder  # noqa: PLC0415 (takes a second)

    vectors = dict(zip(known.texts, known.vectors, strict=True))
    encoder = cache(lambda: loaded or PretrainedEncoder(known.model))

    def embed(wordings: pl.Series) -> Embeddings:
        texts = as_spoken(wordings, known.company)
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, encoder().encode(new, replace(ALONE, precision="auto")), strict=True))
        stacked = np.stack([vectors[text] for text in texts])
        if known.model == ENGLISH:
            stacked[_foreign(texts, encoder().knows)] *= _FOREIGN_LENGTH
        return Embeddings(stacked, PRETRAINED_PARAPHRASE)

    return embed


def directions(z: Floats, centre: Floats, masked: pl.Series, vocabulary: Vocabulary) -> Embeddings:
    """Turn the encoder's `z` into embeddings for comparing texts.

    The encoder reads all unknown words alike. A text's vector is therefore shortened the more of them it has, which
    lowers its cosine with every other text.
    """
    words = tokenize(masked).filter("is_word")
    rows, unknown = words["row"].to_numpy(), ~words["word"].is_in(vocabulary.words).to_numpy()
    share = np.bincount(rows, unknown, len(z)) / np.bincount(rows, minlength=len(z)).clip(1)
    return Embeddings(unit_rows(z - centre) * (1 - np.square(share))[:, None].astype(np.float32), ENCODER_PARAPHRASE)


def encoder_embedder(vocabulary: Vocabulary, encode: Callable[[Ragged], Floats], centre: Floats) -> Embed:
    def embed(wordings: pl.Series) -> Embeddings:
        masked = as_masked(wordings.to_list())
        return directions(encode(vocabulary.encode(masked)), centre, masked, vocabulary)

    return embed
