"""Transcripts in, template pool out."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from dsec.config import load_settings
from dsec.engine.data import map_on_ray
from dsec.engine.session import check_outlives_job, check_shared, ray_session
from dsec.engine.train import Trainer
from dsec.errors import DsecError
from dsec.pipeline.finish import choose_templates, count_uses, publish, train_ranker
from dsec.pipeline.learn import cluster, teach, warm_start
from dsec.pipeline.prepare import prepare
from dsec.pipeline.run import Run
from dsec.pool import Pool
from dsec.progress import Progress
from dsec.store.files import Location, PathLike
from dsec.store.inputs import InputFile, Inputs, find_files
from dsec.store.versions import previous_templates
from dsec.store.work import open_work, work_location


def run_stages(files: list[InputFile], pool: Location, run: Run) -> None:
    data = prepare(files, run)
    teaching = teach(data, run)
    warm = warm_start(data, teaching, run)
    clustering = cluster(data, teaching, warm, run)
    mined = choose_templates(data, teaching, clustering, run)
    ranker = train_ranker(data, mined, run)
    usage = count_uses(data, mined, run)
    publish(pool, data, teaching, clustering, mined, ranker, usage, run)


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
    work_folder = work_location(pool, work)
    check_outlives_job(pool)
    if f"{work_folder}/".startswith(f"{pool}/"):
        raise DsecError(
            "The work folder holds the transcripts' text, so it cannot be inside the pool. Choose another --work."
        )
    previous_templates(pool)  # a pool that cannot take a new version is refused before any work
    with ExitStack() as stack:
        cache = stack.enter_context(open_work(work_folder))
        with progress.stage("Start Ray"):
            trainer = Trainer.plan(chosen.training, embedded=stack.enter_context(ray_session()))
            check_shared(cache.folder)
        run_stages(files, pool, Run(chosen, cache, map_on_ray, trainer, progress))
    return Pool.load(out)
