"""Mine a pool of reply templates from support transcripts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dsec.errors import DsecError

if TYPE_CHECKING:
    from dsec.pipeline.apply import assign, suggest
    from dsec.pipeline.build import build
    from dsec.pipeline.evaluate import evaluate
    from dsec.pipeline.inspect import inspect
    from dsec.pool import Pool
    from dsec.store.work import clean
    from dsec.synthetic import demo

__all__ = ["DsecError", "Pool", "assign", "build", "clean", "demo", "evaluate", "inspect", "suggest"]

# Imported on first use: torch and Ray take seconds, and `dsec --help` needs neither.
_HOMES = {
    "Pool": "dsec.pool",
    "assign": "dsec.pipeline.apply",
    "build": "dsec.pipeline.build",
    "clean": "dsec.store.work",
    "demo": "dsec.synthetic",
    "evaluate": "dsec.pipeline.evaluate",
    "inspect": "dsec.pipeline.inspect",
    "suggest": "dsec.pipeline.apply",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dsec' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
