"""Run a stage's tasks as a Ray Data pipeline."""

import logging
from collections.abc import Callable, Iterator

import polars as pl
import pyarrow as pa
import ray
import ray.data

from dsec.errors import DsecError

_COMPLAINT = "__complaint"


def map_on_ray(task: Callable[[int], pl.DataFrame], count: int) -> Iterator[pl.DataFrame]:
    """The results of `task(0)` to `task(count - 1)`, as they finish. A large result may come in parts."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    shared = ray.put(task)  # a task may carry a model, which should travel once to each node

    def run(numbers: pa.Table) -> Iterator[pa.Table]:
        for number in numbers["id"].to_pylist():
            try:
                yield ray.get(shared)(number).to_arrow()
            except DsecError as error:
                # Raised here, it would come back inside three of Ray's tracebacks.
                yield pa.table({_COMPLAINT: [str(error)]})

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    with ray.data.DataContext.current(context):
        results = ray.data.range(count, override_num_blocks=count).map_batches(
            run, batch_size=None, batch_format="pyarrow"
        )
    for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        table = pl.DataFrame(batch)
        if _COMPLAINT in table.columns:
            raise DsecError(table[_COMPLAINT].drop_nulls()[0])
        yield table
