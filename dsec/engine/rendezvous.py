"""Let the embedded Ray's training workers find each other through a file.

PyTorch's usual meeting point listens on every interface and asks DNS for the machine's name.
"""

import uuid
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # A new file at each start, since a restarted group must not read the last one's addresses.
        meeting = f"file://{backend_config.folder}/{uuid.uuid4().hex}"
        join = partial(dist.init_process_group, backend_config.backend, meeting, world_size=len(worker_group))
        ray.get(
            [worker_group.execute_single_async(rank, partial(join, rank=rank)) for rank in range(len(worker_group))]
        )


@dataclass
class FileRendezvous(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend
