"""A build's learning stages. Each keeps its result in the work folder, under the settings that it depends on."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from dsec.arrays import Floats, Ints
from dsec.clustering.guide import Guide, make_guide
from dsec.clustering.model import Clusterer
from dsec.clustering.start import first_centroids, make_examples
from dsec.clustering.task import DsecTask, Examples, Start
from dsec.config import GuideSettings, Settings
from dsec.embeddings.pretrained import PretrainedEncoder
from dsec.engine.train import Trainer
from dsec.progress import Progress
from dsec.ranking.model import Ranker
from dsec.ranking.task import RankerTask, make_dialogues
from dsec.store.work import Stage
from dsec.templates.spelling import misspelt_words
from dsec.training.loop import Trained
from dsec.training.team import Team
from dsec.transcripts.sample import Sample
from dsec.transcripts.wordings import as_redacted

_FEWEST_KNOWN = 0.8


@dataclass(frozen=True)
class Teaching:
    """What the pretrained model and the conversations have to teach."""

    guide: Guide
    misspelt: frozenset[str]
    pretrained: str | None


def _suits(encoder: PretrainedEncoder, sample: Sample, settings: Settings) -> bool:
    """The default model knows English alone, and finds all texts of another language alike. A chosen one is trusted."""
    if settings.guide.pretrained != GuideSettings().pretrained:
        return True
    words = list(sample.vocabulary.words)
    uses = np.bincount(sample.replies.values, minlength=len(words)) * [word.isalpha() for word in words]
    return bool(uses @ encoder.knows(words) >= _FEWEST_KNOWN * uses.sum())


def teach(sample: Sample, encoder: PretrainedEncoder | None, settings: Settings) -> Teaching:
    if encoder is None or not _suits(encoder, sample, settings):
        return Teaching(make_guide(sample, None, settings), frozenset(), None)
    texts = [text.replace("{", "").replace("}", "") for text in sample.vocabulary.decode(sample.replies)]
    on_gpu = settings.training.device != "cpu" and torch.cuda.is_available()
    vectors = encoder.encode(
        texts, Team(torch.device("cuda" if on_gpu else "cpu"), precision=settings.training.precision)
    )
    words = list(sample.vocabulary.words)
    return Teaching(
        make_guide(sample, vectors, settings), misspelt_words(words, encoder.knows(words)), settings.guide.pretrained
    )


def report_teaching(teaching: Teaching, settings: Settings, progress: Progress) -> None:
    if settings.guide.pretrained and not teaching.pretrained:
        progress.warn(
            f"{settings.guide.pretrained} does not know these transcripts' language, so the build goes without it. "
            "Set guide.pretrained to a multilingual model to use one."
        )
    progress.note("surroundings and text" if teaching.guide.strength else "text alone: no surroundings to learn from")


@dataclass(frozen=True)
class Clustering:
    clusterer: Clusterer
    z: Floats
    """A row for each of the sample's replies, as has `log_q`."""
    log_q: Floats
    summary: dict[str, Any]


@dataclass(frozen=True)
class Learner:
    sample: Sample
    settings: Settings
    trainer: Trainer
    progress: Progress

    def examples(self, word_vectors: Floats, guide: Guide | None) -> Examples:
        return make_examples(self.sample, word_vectors, guide, self.settings)

    def warm_start(self, stage: Stage, examples: Examples) -> Trained:
        task = partial(DsecTask, data=examples, settings=self.settings)
        trained = stage.run(lambda: self.trainer.fit(task, stage.folder))
        self.progress.note(f"{np.count_nonzero(examples.counts):,} distinct replies; {self.trainer}")
        return trained

    def cluster(self, stage: Stage, examples: Examples, warm: Trained, guide: Guide | None) -> Clustering:
        def refine() -> Trained:
            z = Clusterer(warm.weights, self.settings.network).encode(examples.tokens)
            centroids = first_centroids(z, self.sample, examples, guide, self.settings)
            task = partial(DsecTask, data=examples, settings=self.settings, start=Start(warm.weights, *centroids))
            return self.trainer.fit(task, stage.folder)

        trained = stage.run(refine)
        clusterer = Clusterer(trained.weights, self.settings.network)
        z = clusterer.encode(examples.tokens)
        log_q = clusterer.log_q(z)
        filled = len(np.unique(log_q.argmax(1)))
        accuracy = trained.metrics.get("reconstruction_accuracy")
        self.progress.note(f"{filled} clusters")
        if accuracy is not None and self.settings.method == "dsec-paper":
            self.progress.note(f"holdout reconstruction accuracy {accuracy:.1%}")
        if trained.history[-1]["collapsed"]:
            self.progress.warn(
                f"Clusters began to collapse at step {trained.history[-1]['step']}, so the model of step "
                f"{trained.metrics['step']} is used. A lower omega may do better."
            )
        if filled < clusterer.clusters and not self.settings.merge.enabled:
            self.progress.warn(
                f"{clusterer.clusters - filled} of {clusterer.clusters} clusters are empty and have no template."
            )
        summary = {
            "clusters": clusterer.clusters,
            "empty_clusters": clusterer.clusters - filled,
            "reconstruction_accuracy": accuracy,
            "warmup": warm.history,
            "refine": trained.history,
        }
        return Clustering(clusterer, z, log_q, summary)

    def train_ranker(
        self, stage: Stage, clustering: Clustering, texts: list[str], clusters: Ints
    ) -> tuple[Ranker, Trained]:
        templates = self.sample.vocabulary.encode(as_redacted(texts))
        data = make_dialogues(self.sample, clustering.log_q.argmax(1), templates, clusters, self.settings)
        trained = stage.run(
            lambda: self.trainer.fit(partial(RankerTask, data=data, settings=self.settings), stage.folder)
        )
        return Ranker(trained.weights | {"ngrams": data.ngrams.keys}), trained
