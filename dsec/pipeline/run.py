"""What every stage of one build is given."""

from dataclasses import dataclass

from dsec.config import Settings
from dsec.engine.train import Trainer
from dsec.pipeline.corpus import MapTasks
from dsec.progress import Progress
from dsec.store.work import Work


@dataclass(frozen=True)
class Run:
    settings: Settings
    work: Work
    map_tasks: MapTasks
    trainer: Trainer
    progress: Progress
