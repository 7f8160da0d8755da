"""Transcripts in, template pool out."""

from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from dsec.config import Settings, load_settings
from dsec.embeddings.pretrained import PretrainedEncoder
from dsec.engine.data import map_on_ray
from dsec.engine.session import check_outlives_job, check_shared, ray_session
from dsec.engine.train import Trainer
from dsec.errors import DsecError
from dsec.pipeline.learn import Clustering, Learner, Teaching, report_teaching, teach
from dsec.pipeline.passes import count_usage, read_as_typed
from dsec.pipeline.prepare import Prepared, prepare
from dsec.pool import Pool
from dsec.progress import Progress
from dsec.store.files import Location, PathLike
from dsec.store.inputs import InputFile, Inputs, find_files
from dsec.store.models import Models, write_trained_on, write_word_vectors
from dsec.store.versions import new_version, previous_templates
from dsec.store.work import Work, open_work, work_location
from dsec.templates.choose import Choice, choose_by_confidence, choose_by_coverage
from dsec.templates.constants import restore_constants, witnesses
from dsec.templates.table import pool_table, template_ids


def build(
    inputs: Inputs,
    out: PathLike,
    *,
    size: int | None = None,
    method: str | None = None,
    seed: int | None = None,
    work: PathLike | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Pool:
    """Mine a pool from transcripts and publish it as the next version in `out`.

    `settings` maps dotted names to values and overrides the YAML file `config`. Named arguments override both.
    """
    named = {name: value for name, value in {"size": size, "method": method, "seed": seed}.items() if value is not None}
    chosen = load_settings(config, {**(settings or {}), **named})
    files, pool, progress = find_files(inputs), Location.of(out), Progress(quiet)
    check_outlives_job(pool)
    previous_templates(pool)  # a pool that cannot take a new version is refused before any work
    with ExitStack() as stack:
        cache = stack.enter_context(open_work(work_location(pool, work)))
        with progress.stage("Start Ray"):
            trainer = Trainer.plan(chosen.training, embedded=stack.enter_context(ray_session()))
            check_shared(cache.folder)
        _run_stages(files, pool, chosen, cache, trainer, progress)
    return Pool.load(out)


def _run_stages(
    files: list[InputFile], pool: Location, settings: Settings, work: Work, trainer: Trainer, progress: Progress
) -> None:
    data = prepare(files, settings, work, map_on_ray, progress)
    learner = Learner(data.sample, settings, trainer, progress)
    teaching = _make_guide(data, settings, work, progress) if settings.loss.guide or settings.merge.enabled else None
    guide = teaching.guide if teaching else None
    examples = learner.examples(data.glove.vectors, guide)
    warming = work.stage(
        "warmup",
        data.key,
        settings.guide,
        settings.network,
        settings.loss,
        settings.warmup,
        settings.drop_singletons,
        trainer,
    )
    refining = work.stage("refine", warming.folder.name, settings.size, settings.omega, settings.merge, settings.refine)
    with progress.stage("Warm start"):
        warm = learner.warm_start(warming, examples)
    with progress.stage("Cluster"):
        clustering = learner.cluster(refining, examples, warm, guide)
    with progress.stage("Choose templates"):
        choices, wordings = _choose(data, clustering, teaching, settings, progress)
        clusters = np.array([choice.cluster for choice in choices])
    with progress.stage("Train the ranker"):
        texts = [texts[0] for texts in wordings]
        ranking = work.stage("ranker", refining.folder.name, texts, settings.ranker)
        ranker, ranker_training = learner.train_ranker(ranking, clustering, texts, clusters)
    with progress.stage("Count uses"):
        counting = work.stage("usage", refining.folder.name, clusters.tolist())
        usage, distinct = counting.run(
            lambda: count_usage(
                data.corpus, data.sample.vocabulary, clustering.clusterer, clusters, counting.folder, map_on_ray
            )
        )
    manifest = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "dsec": version("dsec"),
        "method": settings.method,
        "pretrained": teaching and teaching.pretrained,
        "inputs": [file.describe() for file in files],
        **data.summary(),
        "distinct_agent_messages": distinct,
        "workers": str(trainer),
        "training": clustering.summary | {"ranker": ranker_training.history},
        "seconds": progress.seconds,
        "warnings": progress.warnings,
    }
    ids = template_ids(wordings, previous_templates(pool))
    models = Models(
        settings, data.sample.vocabulary, clustering.clusterer, ranker, dict(zip(ids, clusters.tolist(), strict=True))
    )
    with new_version(
        pool, pool_table(ids, wordings, [choice.confidence for choice in choices], usage), manifest
    ) as new:
        models.write(new.folder)
        write_word_vectors(new.folder, data.sample.vocabulary, data.glove.vectors)
        write_trained_on(new.folder, data.trained_on)


def _make_guide(data: Prepared, settings: Settings, work: Work, progress: Progress) -> Teaching:
    name = settings.guide.pretrained
    stage = work.stage("guide", data.key, settings.guide, settings.network.latent, settings.training)
    with progress.stage("Make the guide"):
        teaching = stage.run(lambda: teach(data.sample, PretrainedEncoder(name) if name else None, settings))
        report_teaching(teaching, settings, progress)
    return teaching


def _choose(
    data: Prepared, clustering: Clustering, teaching: Teaching | None, settings: Settings, progress: Progress
) -> tuple[list[Choice], list[list[str]]]:
    """The clusters that get a template, and the final wordings of each."""
    sample, z, log_q = data.sample, clustering.z, clustering.log_q
    if teaching is None:
        choices = choose_by_confidence(sample, z, log_q, settings.size)
    else:
        choices = choose_by_coverage(sample, z, log_q, teaching.guide, teaching.misspelt, settings.size)
    if not choices:
        raise DsecError("Replies repeat too seldom for any cluster to have a template. Give more transcripts.")
    progress.note(f"{len(choices)} templates")
    turns = witnesses(sample, choices)
    return choices, restore_constants(
        choices, turns, read_as_typed(data.corpus, turns["conversation"], map_on_ray), settings
    )
