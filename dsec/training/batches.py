"""The order in which examples are seen. It depends on the seed alone, not on the number of workers."""

from collections.abc import Iterator

import numpy as np

from dsec.arrays import Ints

_BATCHES_SORTED_TOGETHER = 32


def shuffled_batches(rows: Ints, lengths: Ints, size: int, seed: int) -> Iterator[Ints]:
    """Endless passes over `rows`. Each batch holds rows of similar length, so that little of it is padding."""
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(rows)
        group = np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)
        batches = np.array_split(order[np.lexsort((lengths[order], group))], -(-len(order) // size))
        yield from (batches[index] for index in rng.permutation(len(batches)))


def sorted_batches(rows: Ints, lengths: Ints, size: int) -> Iterator[Ints]:
    """One pass over `rows`, shortest first."""
    order = rows[np.argsort(lengths[rows], kind="stable")]
    return (order[start : start + size] for start in range(0, len(order), size))
