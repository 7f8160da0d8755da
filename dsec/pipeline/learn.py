"""A build's stages from the prepared sample to clusters."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from dsec.arrays import Floats
from dsec.clustering.guide import Guide, make_guide
from dsec.clustering.model import Clusterer
from dsec.clustering.start import first_centroids, make_examples
from dsec.clustering.task import DsecTask, Examples, Start
from dsec.config import GuideSettings, Settings
from dsec.embeddings.pretrained import PretrainedEncoder
from dsec.pipeline.prepare import Prepared
from dsec.pipeline.run import Run
from dsec.templates.spelling import misspelt_words
from dsec.training.loop import Trained
from dsec.training.team import Team
from dsec.transcripts.sample import Sample

_FEWEST_KNOWN = 0.8


@dataclass(frozen=True)
class Teaching:
    """What the pretrained model and the conversations have to teach. The paper's method has none of it."""

    guide: Guide | None = None
    misspelt: frozenset[str] = frozenset()
    pretrained: str | None = None


@dataclass(frozen=True)
class WarmStart:
    examples: Examples
    trained: Trained
    key: str


@dataclass(frozen=True)
class Clustering:
    clusterer: Clusterer
    z: Floats
    """A row for each of the sample's replies, as has `log_q`."""
    log_q: Floats
    summary: dict[str, Any]
    key: str


def _suits(encoder: PretrainedEncoder, sample: Sample, settings: Settings) -> bool:
    """The default model knows English alone, and finds all texts of another language alike. A chosen one is trusted."""
    if settings.guide.pretrained != GuideSettings().pretrained:
        return True
    words = list(sample.vocabulary.words)
    uses = np.bincount(sample.replies.values, minlength=len(words)) * [word.isalpha() for word in words]
    return bool(uses @ encoder.knows(words) >= _FEWEST_KNOWN * uses.sum())


def _teach(sample: Sample, settings: Settings) -> Teaching:
    name = settings.guide.pretrained
    encoder = PretrainedEncoder(name) if name else None
    if encoder is None or not _suits(encoder, sample, settings):
        return Teaching(make_guide(sample, None, settings))
    texts = [text.replace("{", "").replace("}", "") for text in sample.vocabulary.decode(sample.replies)]
    device = torch.device("cuda" if settings.training.device != "cpu" and torch.cuda.is_available() else "cpu")
    vectors = encoder.encode(texts, Team(device, precision=settings.training.precision))
    words = list(sample.vocabulary.words)
    return Teaching(make_guide(sample, vectors, settings), misspelt_words(words, encoder.knows(words)), name)


def teach(data: Prepared, run: Run) -> Teaching:
    settings = run.settings
    if not (settings.loss.guide or settings.merge.enabled):
        return Teaching()
    stage = run.work.stage("guide", data.key, settings.guide, settings.network.latent, settings.training)
    with run.progress.stage("Make the guide"):
        teaching = stage.run(lambda: _teach(data.sample, settings))
        if settings.guide.pretrained and not teaching.pretrained:
            run.progress.warn(
                f"{settings.guide.pretrained} does not know these transcripts' language, so the build goes without "
                "it. Set guide.pretrained to a multilingual model to use one."
            )
        with_context = teaching.guide and teaching.guide.strength
        run.progress.note("from surroundings and text" if with_context else "from text alone")
    return teaching


def warm_start(data: Prepared, teaching: Teaching, run: Run) -> WarmStart:
    settings = run.settings
    examples = make_examples(data.sample, data.glove.vectors, teaching.guide, settings)
    depends_on = (settings.guide, settings.network, settings.loss, settings.warmup, settings.drop_singletons)
    stage = run.work.stage("warmup", data.key, depends_on, run.trainer)
    with run.progress.stage("Warm start"):
        trained = stage.run(lambda: run.trainer.fit(partial(DsecTask, data=examples, settings=settings), stage.folder))
        run.progress.note(f"{np.count_nonzero(examples.counts):,} distinct replies; {run.trainer}")
    return WarmStart(examples, trained, stage.key)


def _report(trained: Trained, clusters: int, filled: int, run: Run) -> None:
    run.progress.note(f"{filled} clusters")
    if run.settings.method == "dsec-paper" and "reconstruction_accuracy" in trained.metrics:
        run.progress.note(f"holdout reconstruction accuracy {trained.metrics['reconstruction_accuracy']:.1%}")
    if trained.history[-1]["collapsed"]:
        run.progress.warn(
            f"Clusters began to collapse at step {trained.history[-1]['step']}, so the model of step "
            f"{trained.metrics['step']} is used. A lower omega may do better."
        )
    # With merging, most clusters are strays of a few messages, and their emptying is no loss.
    if filled < clusters and not run.settings.merge.enabled:
        run.progress.warn(f"{clusters - filled} of {clusters} clusters are empty and have no template.")


def cluster(data: Prepared, teaching: Teaching, warm: WarmStart, run: Run) -> Clustering:
    settings, examples = run.settings, warm.examples
    stage = run.work.stage("refine", warm.key, settings.size, settings.omega, settings.merge, settings.refine)

    def refine() -> Trained:
        z = Clusterer(warm.trained.weights, settings.network).encode(examples.tokens)
        start = Start(warm.trained.weights, *first_centroids(z, data.sample, examples, teaching.guide, settings))
        return run.trainer.fit(partial(DsecTask, data=examples, settings=settings, start=start), stage.folder)

    with run.progress.stage("Cluster"):
        trained = stage.run(refine)
        clusterer = Clusterer(trained.weights, settings.network)
        z = clusterer.encode(examples.tokens)
        log_q = clusterer.log_q(z)
        filled = len(np.unique(log_q.argmax(1)))
        _report(trained, clusterer.clusters, filled, run)
    summary = {
        "clusters": clusterer.clusters,
        "empty_clusters": clusterer.clusters - filled,
        "reconstruction_accuracy": trained.metrics.get("reconstruction_accuracy"),
        "warmup": warm.trained.history,
        "refine": trained.history,
    }
    return Clustering(clusterer, z, log_q, summary, stage.key)
