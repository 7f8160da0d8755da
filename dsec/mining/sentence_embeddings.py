"""The stage in which the pretrained model reads the sample's sentences. It is slow, so its vectors are kept."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy import linalg, sparse

from dsec.arrays import Floats, Ints, unit_rows
from dsec.config import Settings
from dsec.embeddings.lexical import tfidf
from dsec.embeddings.pretrained import PretrainedEncoder, encoder_for
from dsec.engine.train import Trainer
from dsec.mining.encoders import local_group
from dsec.mining.run import Run
from dsec.sameness.embedders import Embed, PretrainedVectors, pretrained_embedder
from dsec.store.cache import digest
from dsec.store.files import Location
from dsec.store.models import Models
from dsec.text.company_name import company_name
from dsec.text.content_words import as_spoken
from dsec.text.template_syntax import as_masked
from dsec.transcripts.sample import Sample

_RIDGE = 0.3
_FIRST_SHARE = 0.4  # This share of the sentences that the model may read is used to predict the rest.
_WORTH_READING = 0.75  # About nine in ten true paraphrases have a predicted cosine above this.
_ROWS_AT_ONCE = 4096


def _predicted(known: sparse.csr_matrix, vectors: Floats, others: sparse.csr_matrix) -> Floats:
    """Ridge regression in its dual form, since there are far fewer known sentences than n-grams."""
    kernel, mean = (known @ known.T).toarray() + _RIDGE * np.eye(len(vectors), dtype=np.float32), vectors.mean(0)
    return others @ (known.T @ linalg.solve(kernel, vectors - mean, assume_a="pos")) + mean


def _closest(predicted: Floats, templates: Floats) -> Ints:
    """The rows of `predicted` that may well be paraphrases of one of `templates`, the likeliest first."""
    blocks = np.array_split(unit_rows(predicted), 1 + len(predicted) // _ROWS_AT_ONCE)
    cosines = np.concatenate([(block @ templates.T).max(1, initial=0) for block in blocks])
    return np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines >= _WORTH_READING)]


def sentence_vectors(
    sample: Sample, encoder: PretrainedEncoder, most: int, encode: Callable[[pl.DataFrame], Floats]
) -> PretrainedVectors:
    """The model reads up to `most` sentences, and the vectors of the rest are predicted from their words.

    It first reads those that could be in templates and the most used. A predicted vector is shorter than 1, so that
    doubt counts against it. The model therefore also reads the sentences that seem closest to a possible template.
    """
    company = company_name(sample.wordings.filter("eligible")["wording"], encoder.knows)
    wordings = (
        sample.wordings.with_columns(text=as_spoken(sample.wordings["wording"], company))
        .sort("eligible", "customers", pl.col("key").hash(), descending=True)
        .unique("text", keep="first", maintain_order=True)
    )
    texts, eligible = wordings.select("text"), wordings["eligible"].to_numpy()
    fitted = round(_FIRST_SHARE * most)
    first = min(max(int(eligible.sum()), fitted), most)
    vectors = encode(texts.head(first))
    if len(wordings) > first:
        tokens = sample.vocabulary.encode(as_masked(wordings["wording"].to_list()))
        words = tfidf(tokens, wordings["customers"].to_numpy())
        rest = _predicted(words[:fitted], vectors[:fitted], words[first:]).astype(np.float32)
        if first < most and len(closest := _closest(rest, vectors[eligible[:first]])[: most - first]):
            rest[closest] = encode(texts[first + closest])
        vectors = np.vstack([vectors, rest])
    return PretrainedVectors(encoder.name, wordings["text"], vectors, company)


def _pretrained(sample: Sample, settings: Settings, *, memory: Location, trainer: Trainer) -> PretrainedVectors:
    name, words = str(settings.guide.pretrained), list(sample.vocabulary.words)
    uses = np.bincount(sample.replies.values, minlength=len(words))
    encoder = encoder_for(words, uses) if name == "auto" else PretrainedEncoder(name)
    file = memory / f"{digest(encoder.name)}.parquet"
    earlier, read = [file.read_table()] if file.exists() else [], list[pl.DataFrame]()

    def encode(texts: pl.DataFrame) -> Floats:
        known = [*earlier]
        new = texts.join(earlier[0], on="text", how="anti", maintain_order="left") if earlier else texts
        if len(new):
            known.append(new.with_columns(vector=trainer.on_worker(partial(encoder.encode, new["text"].to_list()))))
        read.append(texts.join(pl.concat(known), on="text", maintain_order="left"))
        return read[-1]["vector"].to_numpy()

    found = sentence_vectors(sample, encoder, settings.guide.pretrained_replies, encode)
    file.write_table(pl.concat(read))
    return found


def embed_sentences(sample: Sample, run: Run) -> PretrainedVectors | None:
    """None where the settings ask for no pretrained model."""
    if not run.settings.guided or run.settings.guide.pretrained is None:
        return None
    settings = run.settings.only(
        "guide.pretrained", "guide.pretrained_replies", "training.device", "training.precision"
    )
    memory = run.cache.folder_for("sentences", run.settings.training.precision, run.trainer.use_gpu)
    with run.progress.stage("Embed sentences"):
        pretrained = run.cache.stage(_pretrained, sample, settings).run(memory=memory, trainer=run.trainer)
        run.progress.note(f"{len(pretrained.texts):,} by {pretrained.model}")
    return pretrained


def embedder_of(models: Models, pretrained: str | None, templates: pl.Series) -> Embed:
    """The embeddings that a pool's `templates` were chosen by. `pretrained` is the model that its manifest names."""
    if pretrained is None:
        return models.embed
    encoder = PretrainedEncoder(pretrained)
    company = company_name(templates, encoder.knows)
    return pretrained_embedder(PretrainedVectors(pretrained, templates.clear(), np.zeros(0), company), encoder)


def embed_for_pool(sample: Sample, models: Models, pretrained: str | None) -> Embed:
    """`embedder_of`, for other conversations. The pretrained model reads no more of them than a build would let it."""
    if pretrained is None:
        return models.embed
    encoder, group = PretrainedEncoder(pretrained), local_group(models.settings)
    most = models.settings.guide.pretrained_replies
    vectors = sentence_vectors(sample, encoder, most, lambda texts: encoder.encode(texts["text"].to_list(), group))
    return pretrained_embedder(vectors, encoder)
