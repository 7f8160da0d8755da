"""Run the training loop on Ray Train, or directly where one CPU worker on this machine is all there is."""

import logging
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ray
import torch

from dsec.config import TrainingSettings
from dsec.errors import DsecError
from dsec.store.files import Location
from dsec.training.loop import Metrics, Task, Trained, fit
from dsec.training.team import Team

MakeTask = Callable[[Team], Task]
_STATE = "state.pt"
_MOST_CPUS = 4  # the networks are too small to use more
_FAILURES = 3


@dataclass(frozen=True)
class _FileCheckpoints:
    file: Location

    def load(self) -> bytes | None:
        return self.file.read_bytes() if self.file.exists() else None

    def save(self, state: bytes, metrics: Metrics) -> None:
        self.file.write_bytes(state)


class _TrainCheckpoints:
    def load(self) -> bytes | None:
        checkpoint = ray.train.get_checkpoint()
        if checkpoint is None:
            return None
        with checkpoint.as_directory() as folder:
            return Path(folder, _STATE).read_bytes()

    def save(self, state: bytes, metrics: Metrics) -> None:
        if ray.train.get_context().get_world_rank() > 0:
            ray.train.report(metrics)
            return
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, _STATE).write_bytes(state)
            ray.train.report(metrics, ray.train.Checkpoint.from_directory(folder))


@dataclass(frozen=True)
class Trainer:
    workers: int
    use_gpu: bool
    cpus_each: float
    embedded: bool
    precision: str

    @classmethod
    def plan(cls, settings: TrainingSettings, embedded: bool) -> "Trainer":
        """By default a worker for each GPU, or one CPU worker."""
        resources = ray.cluster_resources()
        gpus, cpus = int(resources.get("GPU", 0)), resources.get("CPU", 0)
        use_gpu = settings.device == "gpu" or (settings.device == "auto" and gpus > 0)
        workers = settings.workers or (max(gpus, 1) if use_gpu else 1)
        if embedded and use_gpu and workers > gpus:
            raise DsecError(
                f"Training asks for {workers} GPUs and there are {gpus}. Change training.device or training.workers."
            )
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        cpus_each = min(_MOST_CPUS, largest, cpus / workers)
        cpus_each = int(cpus_each) if cpus_each >= 1 else int(cpus_each * 100) / 100 or 1
        return cls(workers, use_gpu, cpus_each, embedded, settings.precision)

    @property
    def direct(self) -> bool:
        """Starting Ray Train would take longer than a small corpus takes to train."""
        return self.embedded and self.workers == 1 and not self.use_gpu

    def __str__(self) -> str:
        workers = f"{self.workers} {'GPU' if self.use_gpu else 'CPU'} worker{'s' * (self.workers > 1)}"
        return f"{workers}, {'in this process' if self.direct else 'on Ray Train'}"

    def fit(self, make_task: MakeTask, folder: Location) -> Trained:
        """Checkpoints go to `folder`, and a second call with the same folder resumes from them."""
        if self.direct:
            team = Team(torch.device("cpu"), precision=self.precision)
            return fit(make_task(team), team, _FileCheckpoints(folder / _STATE))
        return self._fit_on_ray(make_task, folder)

    def _fit_on_ray(self, make_task: MakeTask, folder: Location) -> Trained:
        from ray.train.torch import TorchTrainer, get_device  # noqa: PLC0415 (takes a second)
        from ray.train.v2.api.config import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig  # noqa: PLC0415

        from dsec.engine.rendezvous import FileRendezvous  # noqa: PLC0415

        shared, outcome_file, precision = ray.put(make_task), folder / "outcome.pickle", self.precision

        def work() -> None:
            team = Team.current(get_device(), precision)
            outcome: Trained | DsecError
            try:
                outcome = fit(ray.get(shared)(team), team, _TrainCheckpoints())
            except DsecError as error:
                outcome = error  # every worker raises it, and a restart would raise it again
            if team.rank == 0:
                outcome_file.write_bytes(pickle.dumps(outcome))

        logging.getLogger("ray.train").setLevel(logging.ERROR)
        TorchTrainer(
            work,
            torch_config=FileRendezvous(folder=ray.get_runtime_context().get_temp_dir()) if self.embedded else None,
            scaling_config=ScalingConfig(
                num_workers=self.workers,
                use_gpu=self.use_gpu,
                resources_per_worker={"CPU": self.cpus_each} | ({"GPU": 1} if self.use_gpu else {}),
            ),
            run_config=RunConfig(
                name=folder.name,
                storage_path=folder.path,
                storage_filesystem=folder.filesystem,
                failure_config=FailureConfig(max_failures=_FAILURES, controller_failure_limit=10 * _FAILURES),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        ).fit()
        outcome: Trained | DsecError = pickle.loads(outcome_file.read_bytes())
        if isinstance(outcome, DsecError):
            raise outcome
        return outcome
