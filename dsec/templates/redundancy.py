"""Measure how much of a candidate the templates already chosen say, in its own words or in others.

Two *passages* are compared by what they mean, which is the cosine of their embeddings, and by what they are used for,
which is the cosine of the DSEC encoder's `z`. Either alone errs often: embeddings join any two sentences with the
company's name, and `z` joins any two questions that are asked at the same point of a chat.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from dsec.arrays import Flags, Floats, Ints, Ragged
from dsec.sameness.alignment import PICK_COST
from dsec.sameness.rule import MOSTLY, Embeddings, Sentences, contradict, read_sentences, share_words
from dsec.text.sentences import LONGEST_PASSAGE

_USE = 0.4  # The weight of `z` in the comparison.
_DOUBT = 0.14  # Passages are one reply from the cosine of paraphrases up, and two replies from this far below it.
_OPPOSED = 0.7  # "Turn it off" is worth less beside "Turn it on", since many such pairs only differ in wording.
_WHOLLY = 0.9  # A text is worth nothing once the pool has this share of its characters.
# It starts to lose worth from a share that is higher for a procedure, because procedures have steps in common.
_PARTLY, _PARTLY_FOR_PROCEDURES = 0.3, 0.6


@dataclass(frozen=True)
class _Repeats:
    """Pairs of a template's passage and a passage that would repeat it."""

    own: Ints
    others: Ints
    sureness: Floats
    """From 0 to 1."""


@dataclass(frozen=True)
class Passages:
    """The candidates' sentences, and their one-line texts as wholes. Each array has a row for each."""

    sentences: Sentences
    directions: Floats
    """Unit vectors of `z`."""
    of_candidate: Ragged
    """The rows of each candidate's sentences."""
    wholes: Ints
    """For each candidate, the row of its whole text, or -1 unless that is one line."""
    _known: dict[int, _Repeats] = field(default_factory=dict)

    def rows_of(self, candidate: int) -> Ints:
        return self.of_candidate.row(candidate)

    def _compare(self, rows: Ints) -> _Repeats:
        each = self.sentences
        cosines = (1 - _USE) * each.vectors[rows] @ each.vectors.T + _USE * self.directions[rows] @ self.directions.T
        cosines[each.sequence[rows, None] == each.sequence] = 1
        sureness = (1 + (cosines - each.paraphrase) / _DOUBT).clip(0, 1)
        places, others = sureness.nonzero()
        own = rows[places]
        opposed = each.deliberate[own] & each.deliberate[others] & contradict(each, each, own, others)
        opposed |= each.negated[own] != each.negated[others]
        limit = np.where(opposed, _OPPOSED, 1) * share_words(each, each, own, others)
        return _Repeats(own, others, np.minimum(sureness[places, others], limit))

    def repeats_of(self, candidate: int) -> _Repeats:
        """The answers are kept, since every fold of the cross-validation chooses much the same templates."""
        if candidate not in self._known:
            rows = np.union1d(self.rows_of(candidate), self.wholes[candidate])
            self._known[candidate] = self._compare(rows[rows >= 0])
        return self._known[candidate]


def read_passages(
    parts: Ragged,
    wordings: pl.Series,
    sentences: Sentences,
    texts: Sequence[str],
    embeddings: Floats,
    directions_of: Callable[[Sequence[str]], Floats],
) -> Passages:
    """`parts` has each candidate's rows of `wordings` and `sentences`. `texts` and `embeddings` are the candidates'."""
    used, rows = np.unique(parts.values, return_inverse=True)
    is_line: Flags = (parts.lengths > 1) & np.array(["\n" not in text for text in texts])
    passages = pl.concat([wordings.gather(used), pl.Series(texts).filter(is_line)])
    vectors = np.vstack([sentences.vectors[used], embeddings[is_line]])
    deliberate = np.minimum.reduceat(sentences.deliberate[parts.values], parts.offsets[:-1])
    read = replace(
        read_sentences(passages, Embeddings(vectors, sentences.paraphrase)),
        deliberate=np.concatenate([sentences.deliberate[used], deliberate[is_line]]),
    )
    wholes = np.select([is_line, parts.lengths == 1], [len(used) + is_line.cumsum() - 1, rows[parts.offsets[:-1]]], -1)
    return Passages(read, directions_of(passages.to_list()), Ragged(rows, parts.offsets), wholes)


class Said:
    """What the templates chosen so far say."""

    def __init__(self, passages: Passages) -> None:
        self._passages, self._lengths = passages, passages.sentences.lengths.clip(1)
        self._sureness = np.zeros(len(self._lengths))
        self._repeated: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each passage, the templates that it surely repeats a sentence of, with that sentence's length."""

    def add(self, template: int) -> None:
        repeats = self._passages.repeats_of(template)
        np.maximum.at(self._sureness, repeats.others, repeats.sureness)
        sure = (repeats.sureness == 1) & np.isin(repeats.own, self._passages.rows_of(template))
        for own, other in zip(repeats.own[sure].tolist(), repeats.others[sure].tolist(), strict=True):
            self._repeated[other][template] = self._lengths[own]

    def is_extended_by(self, candidate: int) -> bool:
        """Whether the candidate is a template with a word or two added, or holds one of the pool's procedures."""
        rows, shared = self._passages.rows_of(candidate), Counter[int]()
        for row in rows.tolist():
            shared.update(self._repeated.get(row))
        for template, length in shared.items():
            own = self._passages.rows_of(template)
            little_more = len(rows) > len(own) and self._lengths[rows].sum() - length <= PICK_COST
            if length >= MOSTLY * self._lengths[own].sum() and (little_more or len(own) > LONGEST_PASSAGE):
                return True
        return False

    def novelty(self, candidate: int, opens_cluster: bool, is_procedure: bool) -> float:
        """From 1 for a candidate that says only new things, to 0 for one that only repeats the pool.

        A line that is its cluster's first template is judged only as a whole. "It is booked. It costs {amount}." can
        then be new beside a template for each of its sentences.
        """
        rows, whole = self._passages.rows_of(candidate), self._passages.wholes[candidate]
        as_a_whole = 1 if whole < 0 else 1 - self._sureness[whole]
        if len(rows) == 1 or (whole >= 0 and opens_cluster):
            return as_a_whole
        share = self._sureness[rows] @ self._lengths[rows] / self._lengths[rows].sum()
        partly = _PARTLY_FOR_PROCEDURES if is_procedure else _PARTLY
        return max(0, min(as_a_whole, (_WHOLLY - share) / (_WHOLLY - partly)))
