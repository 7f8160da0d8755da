"""Move each rare wording towards its nearest neighbours, so that the many wordings of one reply draw together.

The surrounding turns do that better, so this is for text that comes without them.
"""

import numpy as np
from scipy import sparse

from dsec.arrays import Floats, Ints, unit_rows

_NEIGHBOURS, _ROUNDS = 20, 3
_USES_OF_NEIGHBOURS = 4  # Together they weigh as much as this many uses, so a scripted reply stays where it is.
_MOST_COMPARED, _ROWS_AT_ONCE = 5000, 4096


def _neighbour_weights(directions: Floats, compared: Ints) -> sparse.csr_matrix:
    """A row for each reply, with the cosines of its nearest among the `compared`, scaled to a sum of 1."""
    count, blocks = min(_NEIGHBOURS, len(compared)), []
    for block in np.array_split(directions, 1 + len(directions) // _ROWS_AT_ONCE):
        cosines = block @ directions[compared].T
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        weights = np.take_along_axis(cosines, nearest, axis=1).clip(1e-6)
        weights /= weights.sum(1, keepdims=True)
        entries = (weights.ravel(), compared[nearest].ravel(), count * np.arange(len(block) + 1))
        blocks.append(sparse.csr_matrix(entries, (len(block), len(directions))))
    return sparse.vstack(blocks, "csr")


def smoothed(directions: Floats, uses: Ints, strength: float) -> Floats:
    """`directions` are unit vectors, as are the results. A `strength` of 0 leaves them as they are."""
    if not strength:
        return directions
    neighbours = _neighbour_weights(directions, np.argsort(-uses, kind="stable")[:_MOST_COMPARED])
    own, result = (uses / (uses + strength * _USES_OF_NEIGHBOURS))[:, None], directions
    for _ in range(_ROUNDS):
        result = own * directions + (1 - own) * (neighbours @ result)
    return unit_rows(result.astype(np.float32))
