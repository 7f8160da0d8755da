"""Canonical correlation analysis between each reply and its context, which is the turns around it.

Replies that do the same job sit between the same kinds of turn. The directions in which a reply's features predict
its context therefore describe the reply's purpose and ignore its wording.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import linalg

from dsec.arrays import Flags, Floats, Ints
from dsec.embeddings.lexical import lexical_vectors
from dsec.transcripts.sample import Sample

_DIRECTIONS = 96
_CUSTOMER_DIMENSIONS, _AGENT_DIMENSIONS = 300, 150
_REPLY_RIDGE, _CONTEXT_RIDGE = 3e-4, 1e-3
_CHUNK = 8192
_FEWEST_TURNS = 20


@dataclass(frozen=True)
class Context:
    predicted: Floats
    """Shape (replies, directions): the context that each reply's text predicts."""
    observed: Floats
    """Shape (agent turns, directions): the context that each turn had."""
    correlations: Floats
    """The correlation of `predicted` with `observed` in each direction, measured on held-out conversations."""
    reliability: Floats
    """The share of each direction's fitted correlation that holds on those conversations."""
    coverage: float
    """The share of the agents' turns that have any context. The correlations are those of these turns alone."""

    @classmethod
    def none(cls, sample: Sample) -> "Context":
        rows = (len(sample.replies), len(sample.reply_of_turn))
        return cls(np.zeros((rows[0], 0)), np.zeros((rows[1], 0)), np.zeros(0), np.zeros(0), 0)


def _neighbours(sample: Sample) -> pl.DataFrame:
    """For each agent turn, the nearest message of each speaker on each side, and who speaks just before and after."""
    sides = []
    for step, fill in ((1, "forward"), (-1, "backward")):
        for name, speaks in (("agent", pl.col("agent")), ("customer", ~pl.col("agent"))):
            nearest = pl.when(speaks).then("message").shift(step).fill_null(strategy=fill)  # type: ignore[arg-type]
            sides.append(nearest.over("conversation").fill_null(-1).alias(f"{name}_{fill}"))
        sides.append(pl.col("agent").shift(step).over("conversation").fill_null(False).alias(f"adjacent_{fill}"))
    return sample.turns.select("agent", *sides).filter("agent").drop("agent")


class _ContextFeatures:
    """Feature rows for agent turns, made a chunk at a time: all at once they would take gigabytes."""

    def __init__(self, sample: Sample, reply_words: Floats) -> None:
        self.neighbours = _neighbours(sample)
        said, uses = np.unique(sample.turns.filter(~pl.col("agent"))["message"].to_numpy(), return_counts=True)
        words = (
            lexical_vectors(sample.messages.take(said), uses, _CUSTOMER_DIMENSIONS) if len(said) else np.zeros((0, 0))
        )
        self.tables = {
            "agent": self._table(len(sample.messages), np.arange(len(reply_words)), reply_words[:, :_AGENT_DIMENSIONS]),
            "customer": self._table(len(sample.messages), said, words),
            "adjacent": np.array([[0], [0.5]], np.float32),
        }

    @staticmethod
    def _table(messages: int, rows: Ints, vectors: Floats) -> Floats:
        """A row for each message, and a last row for a missing neighbour, which the last column flags."""
        table = np.zeros((messages + 1, vectors.shape[1] + 1), np.float32)
        table[rows, :-1], table[-1, -1] = vectors, 0.5
        return table

    def chunks(self, turns: Ints) -> Iterator[tuple[Ints, Floats]]:
        for start in range(0, len(turns), _CHUNK):
            rows = turns[start : start + _CHUNK]
            columns = self.neighbours[rows].cast(pl.Int64)
            yield rows, np.hstack([self.tables[column.name.split("_")[0]][column.to_numpy()] for column in columns])


def _moments(context: _ContextFeatures, features: Floats, reply_of_turn: Ints, turns: Flags) -> Floats:
    """Σ vvᵀ over the flagged turns, where v = (1, reply features, context features)."""
    blocks = (
        np.hstack([np.ones((len(rows), 1), np.float32), features[reply_of_turn[rows]], around])
        for rows, around in context.chunks(np.flatnonzero(turns))
    )
    return np.asarray(sum((block.T @ block).astype(np.float64) for block in blocks))


def _covariances(moments: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    mean = moments[0, 1:] / moments[0, 0]
    whole = moments[1:, 1:] / moments[0, 0] - np.outer(mean, mean)
    return whole[:width, :width], whole[width:, width:], whole[:width, width:]


def _canonical(moments: Floats, width: int, ridge: float) -> tuple[Floats, Floats, Floats]:
    """The projections of the reply and of the context, and their canonical correlations."""
    reply, context, cross = _covariances(moments, width)
    left = linalg.cholesky(reply + ridge * _REPLY_RIDGE * np.eye(len(reply)))
    right = linalg.cholesky(context + ridge * _CONTEXT_RIDGE * np.eye(len(context)))
    whitened = linalg.solve_triangular(right, linalg.solve_triangular(left, cross, trans="T").T, trans="T").T
    kept = min(_DIRECTIONS, *whitened.shape)
    squares, v = linalg.eigh(whitened.T @ whitened, subset_by_index=[len(right) - kept, len(right) - 1])
    correlations, v = np.sqrt(squares[::-1].clip(1e-12)), v[:, ::-1]
    return linalg.solve_triangular(left, whitened @ v / correlations), linalg.solve_triangular(right, v), correlations


def _held_out_correlations(fitted: Floats, tested: Floats, width: int) -> Floats:
    a, b, _ = _canonical(fitted, width, ridge=2)  # Half as much data needs twice the ridge penalty.
    reply, context, cross = _covariances(tested, width)
    spread = (a * (reply @ a)).sum(0).clip(0) * (b * (context @ b)).sum(0).clip(0)
    correlations: Floats = (a * (cross @ b)).sum(0) / np.sqrt(spread + 1e-6)
    return correlations


def find_context(sample: Sample, reply_words: Floats, features: Floats) -> Context:
    """`features` has a row for each reply; `reply_words` are its lexical vectors, used where it is a neighbour."""
    context = _ContextFeatures(sample, reply_words)
    has_context = (context.neighbours.select(pl.exclude("^adjacent.*$")).max_horizontal() >= 0).to_numpy()
    half = (sample.agent_turns["conversation"].to_numpy() >> np.uint64(8)) % np.uint64(2) == 0
    folds = [has_context & sample.trained_on & side for side in (half, ~half)]
    if min(fold.sum() for fold in folds) < _FEWEST_TURNS:
        return Context.none(sample)
    width = features.shape[1]
    first, second = (_moments(context, features, sample.reply_of_turn, fold) for fold in folds)
    held_out = (_held_out_correlations(first, second, width) + _held_out_correlations(second, first, width)) / 2
    held_out = np.sort(held_out.clip(0, 1))[::-1]
    both = first + second
    a, b, fitted = _canonical(both, width, ridge=1)
    mean = (both[0, 1:] / both[0, 0]).astype(np.float32)
    b = b.astype(np.float32)
    observed = np.vstack([(around - mean[width:]) @ b for _, around in context.chunks(np.arange(len(half)))])
    predicted = (features - mean[:width]) @ a.astype(np.float32)
    return Context(predicted, observed, held_out, (held_out / fitted).clip(0, 1), float(has_context.mean()))
