"""The stage in which the pretrained model reads the sample's sentences. It is slow, so its vectors are kept."""

from collections.abc import Callable
from functools import partial
from itertools import compress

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
from dsec.text.content_words import as_spoken
from dsec.text.figures import IMPERSONAL_MARK
from dsec.text.template_syntax import as_masked
from dsec.text.tokens import SLOT
from dsec.transcripts.sample import Sample

_RIDGE = 0.3
_NOUNS = 0.25  # More than this share of the different words have a capital only where nouns do.
_WIDESPREAD = 0.01  # The company's name is in at least this share of the wordings.
_CAPITALISED = 0.7  # A name has a capital in more than this share of its uses inside a sentence.
_FIRST_SHARE = 0.4  # At least this share of the sentences that the model may read is used to predict the rest.
_WORTH_READING = 0.75  # About nine in ten true paraphrases have a predicted cosine above this.
_ROWS_AT_ONCE = 4096
_REMEMBERED = 50_000  # The work folder keeps this many of the latest vectors for later runs.


def _vectors(texts: pl.DataFrame, encoder: PretrainedEncoder, file: Location, trainer: Trainer) -> Floats:
    known = [file.read_table()] if file.exists() else []
    new = texts.join(known[0], on="text", how="anti", maintain_order="left") if known else texts
    if len(new):
        known.append(new.with_columns(vector=trainer.on_worker(partial(encoder.encode, new["text"].to_list()))))
        file.write_table(pl.concat(known).tail(_REMEMBERED))
    return texts.join(pl.concat(known), on="text", maintain_order="left")["vector"].to_numpy()


def _predicted(known: sparse.csr_matrix, vectors: Floats, others: sparse.csr_matrix) -> Floats:
    """Ridge regression in its dual form, since there are far fewer known sentences than n-grams."""
    kernel, mean = (known @ known.T).toarray() + _RIDGE * np.eye(len(vectors), dtype=np.float32), vectors.mean(0)
    return others @ (known.T @ linalg.solve(kernel, vectors - mean, assume_a="pos")) + mean


def company_name(wordings: pl.Series, encoder: PretrainedEncoder) -> str | None:
    """The commonest name that the model does not know, which is usually the company's own.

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
    return next(compress(common, np.logical_not(encoder.knows(common.to_list()))), None)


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
    company = company_name(sample.wordings.filter("eligible")["wording"], encoder)
    wordings = (
        sample.wordings.with_columns(text=as_spoken(sample.wordings["wording"], company))
        .sort("eligible", "customers", pl.col("key").hash(), descending=True)
        .unique("text", keep="first", maintain_order=True)
    )
    texts, eligible = wordings.select("text"), wordings["eligible"].to_numpy()
    first = min(max(int(eligible.sum()), round(_FIRST_SHARE * most)), most)
    vectors = encode(texts.head(first))
    if len(wordings) > first:
        tokens = sample.vocabulary.encode(as_masked(wordings["wording"].to_list()))
        words = tfidf(tokens, wordings["customers"].to_numpy())
        rest = _predicted(words[:first], vectors, words[first:]).astype(np.float32)
        if first < most and len(closest := _closest(rest, vectors[eligible[:first]])[: most - first]):
            rest[closest] = encode(texts[first + closest])
        vectors = np.vstack([vectors, rest])
    return PretrainedVectors(encoder.name, wordings["text"], vectors, company)


def _pretrained(sample: Sample, settings: Settings, *, memory: Location, trainer: Trainer) -> PretrainedVectors:
    name, words = str(settings.guide.pretrained), list(sample.vocabulary.words)
    uses = np.bincount(sample.replies.values, minlength=len(words))
    encoder = encoder_for(words, uses) if name == "auto" else PretrainedEncoder(name)
    encode = partial(_vectors, encoder=encoder, file=memory / f"{digest(encoder.name)}.parquet", trainer=trainer)
    return sentence_vectors(sample, encoder, settings.guide.pretrained_replies, encode)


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
    company = company_name(templates, PretrainedEncoder(pretrained))
    return pretrained_embedder(PretrainedVectors(pretrained, templates.clear(), np.zeros(0), company))


def embed_for_pool(sample: Sample, models: Models, pretrained: str | None) -> Embed:
    """`embedder_of`, for other conversations. The pretrained model reads no more of them than a build would let it."""
    if pretrained is None:
        return models.embed
    encoder, group = PretrainedEncoder(pretrained), local_group(models.settings)
    most = models.settings.guide.pretrained_replies
    return pretrained_embedder(
        sentence_vectors(sample, encoder, most, lambda texts: encoder.encode(texts["text"].to_list(), group))
    )
