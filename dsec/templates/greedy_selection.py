"""Choose templates one after another, each for the typing that it saves beyond those already chosen."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from dsec.arrays import Flags, Floats, Ints
from dsec.sameness.agent_sentences import AgentSentences
from dsec.templates.redundancy import Said
from dsec.templates.valuation import ValuedCandidates

_NOTHING = 1e-3  # characters
_SAME_CLUSTER = 0.35  # A cluster's further templates, but for procedures, keep this share of their worth.
_OWN_CLUSTER = 0.2  # A cluster with no template keeps this share of its value, however like the pool it seems.
# A pleasantry counts as saving this share of all typing less than it does, so a rare one comes after replies with a
# subject. It loses at most the second share of its worth, so it can still have a place in a large pool.
_HANDICAP, _MOST_LOST = 0.001, 0.9


class _Pool:
    """The templates chosen so far, and what they earn on each of the agents' sentences."""

    def __init__(self, valued: ValuedCandidates, replies: AgentSentences, counted: Flags) -> None:
        self.valued, self.lengths = valued, replies.transcript.lengths
        self.values = valued.values * counted[valued.fits.starts]
        self.handicap = _HANDICAP * replies.typed.sum()
        self.chosen: list[int] = []
        self.clusters: set[int] = set()
        self.said = Said(valued.passages)
        self.earned = np.zeros(len(self.lengths))
        self.earned_before = np.zeros(len(self.lengths) + 1)

    def _added(self, candidate: int) -> tuple[slice, Floats]:
        fits = self.valued.fits
        rows = slice(fits.offsets[candidate], fits.offsets[candidate + 1])
        earned = self.earned_before[fits.ends[rows]] - self.earned_before[fits.starts[rows]]
        return rows, np.maximum(self.values[rows] - earned, 0)

    def gain(self, candidate: int) -> float:
        valued, (rows, added) = self.valued, self._added(candidate)
        # A long text that was sent twice would look better than it is, so the use that it was taken from is left out.
        gain = added.sum() - added.max(initial=0)
        if gain < _NOTHING:
            return 0
        opens_cluster = valued.clusters[candidate] not in self.clusters
        novelty = self.said.novelty(candidate, opens_cluster, valued.is_procedure[candidate])
        if not opens_cluster and not valued.is_procedure[candidate]:
            novelty *= _SAME_CLUSTER
        # Where the pool already writes most of the candidate's replies, it serves the rest of their cluster too.
        unserved = added.sum() / self.values[rows].sum()
        for_cluster = opens_cluster * valued.cluster_value[candidate] * unserved * max(novelty, _OWN_CLUSTER)
        worth = valued.quality[candidate] * (gain * novelty + for_cluster)
        return float(worth - (1 - valued.topicality[candidate]) * min(self.handicap, _MOST_LOST * worth))

    def add(self, candidate: int) -> None:
        (rows, added), fits = self._added(candidate), self.valued.fits
        better = (each[rows][added > 0].tolist() for each in (fits.starts, fits.ends, self.values))
        for start, end, value in zip(*better, strict=True):
            self.earned[start:end] = (
                value if end == start + 1 else value * self.lengths[start:end] / self.lengths[start:end].sum()
            )
        np.cumsum(self.earned, out=self.earned_before[1:])
        self.said.add(candidate)
        if not self.valued.is_procedure[candidate]:
            self.clusters.add(self.valued.clusters[candidate])
        self.chosen.append(candidate)


def _best_first(pool: _Pool) -> Iterator[int]:
    """Lazy greedy search: a gain only falls as the pool grows, so one is worked out again only when it leads."""
    valued = pool.valued
    bounds = valued.quality * (
        np.bincount(valued.fits.templates, pool.values, len(valued.quality)) + valued.cluster_value
    )
    queue = sorted((-bound, candidate) for candidate, bound in enumerate(bounds.tolist()))
    while queue:
        candidate = heapq.heappop(queue)[1]
        gain = pool.gain(candidate)
        if gain < _NOTHING:
            continue
        if queue and gain < -queue[0][0] - _NOTHING:
            heapq.heappush(queue, (-gain, candidate))
        elif not pool.said.is_extended_by(candidate):
            yield candidate


def select(valued: ValuedCandidates, replies: AgentSentences, subsets: Sequence[Flags], size: int) -> list[Ints]:
    """Up to `size` candidates, best first, for each subset of the sentences of `replies`."""
    pools = [_Pool(valued, replies, counted) for counted in subsets]
    for pool in pools:
        for candidate in islice(_best_first(pool), size):
            pool.add(candidate)
    return [np.array(pool.chosen, np.int64) for pool in pools]
