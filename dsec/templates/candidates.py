"""List what could be a template: every run of sentences that agents have sent to several customers."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import polars as pl
from scipy import sparse

from dsec.arrays import Ints, Ragged
from dsec.sameness.agent_sentences import AgentSentences
from dsec.templates.table import LONGEST
from dsec.text.sentences import in_a_count
from dsec.text.template_syntax import with_distinct_slots
from dsec.text.tokens import SLOT
from dsec.transcripts.sample import Sample

_DISTINCT = 0.8  # A run with a smaller share of different sentences was pasted twice.
_LAYOUT = 6  # A line break and a list marker add about this many characters to a sentence.
_RIVAL = 0.1  # of the customers of the best wording
_MOST_SENTENCES = 40
_CLOSENESS = 10  # A cosine that is higher by 0.1 is worth e times as many customers.
_WORDS_A_SLOT = 3  # A text with fewer says little.
_INTRODUCTION, _CONTINUATION = "[:：>]$", r"^(?:[,;，、]|\. )"


@dataclass(frozen=True)
class Candidates:
    sentences: Ragged
    """Each candidate's rows of `Sample.wordings`."""
    examples: Ints
    """Where in `Sample.sentences` each was sent. Its line breaks and list numbers are taken from there."""

    @classmethod
    def of(cls, examples: Mapping[tuple[int, ...], int]) -> Candidates:
        values, lengths = np.fromiter(chain(*examples), np.int64), np.fromiter(map(len, examples), np.int64)
        return cls(Ragged.of_lengths(values, lengths), np.fromiter(examples.values(), np.int64))

    def take(self, rows: Ints) -> Candidates:
        return Candidates(self.sentences.take(rows), self.examples[rows])


def _stand_ins(verdicts: sparse.csr_matrix, customers: Ints) -> Ints:
    """For each wording, the eligible one that says the same and is closest and commonest, or else -1."""
    pairs = verdicts.tocoo()
    same = pairs.data > 0
    rows, columns = pairs.row[same], pairs.col[same]
    order = np.argsort(np.log(customers[rows]) + _CLOSENESS * pairs.data[same], kind="stable")
    best = np.full(verdicts.shape[1], -1)
    best[columns[order]] = rows[order]
    return best


def _shown(sample: Sample, replies: AgentSentences, verdicts: sparse.csr_matrix) -> Ints:
    """For each sentence, the wording that a template would have for it, or -1.

    That is its own, unless one that differs only in courtesies is far commoner. A rare one gets a close paraphrase.
    """
    pairs, wordings = verdicts.tocoo(), sample.wordings
    same_words = replies.wordings.sequence[pairs.row] == replies.said.sequence[pairs.col]
    usable = (pairs.data > 0) & (same_words | (pairs.data >= (1 + replies.said.paraphrase) / 2))
    merit = np.log(wordings["customers"].to_numpy()) + wordings["care"].to_numpy()
    order = np.lexsort((np.where(same_words, merit[pairs.row], pairs.data), same_words))
    best = np.full(verdicts.shape[1], -1)
    best[pairs.col[order[usable[order]]]] = pairs.row[order[usable[order]]]
    best, own = best[replies.transcript.wordings], sample.sentences["row"].to_numpy()
    customers = wordings["customers"].to_numpy()
    return np.where(wordings["eligible"].to_numpy()[own] & (customers[own] >= _RIVAL * customers[best]), own, best)


def _continues_list() -> pl.Expr:
    """Whether a sentence comes after the first step of a numbered or lettered list, and no later than its last."""
    number, letter = (pl.col("marker").str.extract(label) for label in ("([0-9]+)", "([a-h])"))
    more_steps = (number.cast(pl.Int32).backward_fill() > 1) | (letter.backward_fill() > "a")
    within = more_steps & pl.coalesce(number, letter).forward_fill().is_not_null()
    return within.over("run").fill_null(False) & (pl.col("run") == pl.col("run").shift())


def with_neighbours(
    sample: Sample, replies: AgentSentences, verdicts: sparse.csr_matrix, min_conversations: int
) -> pl.DataFrame:
    """`Sample.sentences`, with what is known of each one's place among its neighbours.

    `verdicts` has a row for each wording, which is empty unless the wording is eligible.
    `usual`         the eligible wording that stands for the sentence, or -1
    `in_run`        it comes straight after another of the agent's sentences
    `within_steps`  see `_continues_list`
    `in_list`       it is within a list's steps, or follows an introduction
    `is_step`       it is an item of a list here, or in most uses of its usual wording
    `linked`        one template may have both it and the sentence before it
    """
    usual = _stand_ins(verdicts, sample.wordings["customers"].to_numpy())[replies.transcript.wordings]
    wording, in_run = pl.col("usual"), pl.col("in_run")
    repeated = pl.col("customer").n_unique().over(wording, "before", in_run) >= min_conversations
    together = (repeated | (pl.col("turn") == pl.col("turn").shift())) & (wording != pl.col("before"))
    introduced = in_run & pl.col("text").str.contains(_INTRODUCTION).shift()
    is_item = pl.col("in_list") | (pl.col("marker") != "")
    return (
        sample.sentences.with_columns(usual=usual, within_steps=_continues_list())
        .with_columns(in_run=pl.col("run").eq_missing(pl.col("run").shift()), before=wording.shift(fill_value=-1))
        .with_columns(in_list=pl.col("within_steps") | introduced)
        .with_columns(is_step=is_item | ((wording >= 0) & (is_item.mean().over(wording) > 0.5)))
        .with_columns(linked=in_run & (pl.min_horizontal(wording, "before") >= 0) & (pl.col("in_list") | together))
    )


def list_candidates(
    linked: pl.DataFrame, sample: Sample, replies: AgentSentences, verdicts: sparse.csr_matrix
) -> Candidates:
    """`linked` is from `with_neighbours`.

    A sentence that is too rare to be shown is replaced by a paraphrase that is not, so a reply that is worded
    differently each time still has candidates. A numbered list is never cut, and a step or an introduction is no
    candidate by itself. No candidate opens with a comma or a full stop.
    """
    wordings, shown = sample.wordings, _shown(sample, replies, verdicts)
    chains = (
        linked.with_row_index("position")
        .with_columns(
            own=shown,
            chain=(~pl.col("linked")).cum_sum(),
            may_start=~pl.col("in_list") & ~wordings["wording"].str.contains(_CONTINUATION).gather(shown),
            alone=~pl.col("is_step") & ~wordings["wording"].str.contains(_INTRODUCTION).gather(shown),
            may_end=~pl.col("in_list").shift(-1, fill_value=False),
        )
        .filter(pl.col("usual") >= 0)
        .group_by("chain", maintain_order=True)
        .agg(
            "own",
            "may_start",
            "may_end",
            "alone",
            pl.col("position").first(),
            layout=pl.col("separator") + pl.col("marker"),
        )
        .group_by("own", "may_start", "may_end", "alone", "layout", maintain_order=True)
        .agg(pl.col("position").first(), uses=pl.len())
        .sort("uses", descending=True, maintain_order=True)
    )
    examples: dict[tuple[int, ...], int] = {}
    words = wordings["wording"].str.replace_all(SLOT, "").str.count_matches(r"\p{Han}|[^\s\p{P}\p{Han}]+").to_numpy()
    slots = wordings["wording"].str.count_matches(SLOT).to_numpy()
    spare_words, lengths = (
        (words.astype(int) - _WORDS_A_SLOT * slots.astype(int)).tolist(),
        wordings["wording"].str.len_chars().to_list(),
    )
    for rows, may_start, may_end, alone, _, position, _ in chains.iter_rows():
        for start in compress(range(len(rows)), may_start):
            for last in compress(range(start, start + _MOST_SENTENCES), may_end[start:]):
                own = tuple(rows[start : last + 1])
                if (
                    -1 not in own
                    and (last > start or alone[start])
                    and len(set(own)) > _DISTINCT * len(own)
                    and sum(spare_words[row] for row in own) > 0
                    and sum(lengths[row] + _LAYOUT for row in own) <= LONGEST
                ):
                    examples.setdefault(own, position + start)
    return Candidates.of(examples)


def texts_of(candidates: Candidates, sample: Sample) -> list[str]:
    """With the line breaks and list markers of each one's example.

    A lone sentence needs no marker. Nor does a number that is not part of a count, which pasting has left behind.
    """
    parts = candidates.sentences
    offsets = np.arange(len(parts.values)) - parts.offsets[parts.row_of_value]
    layout = sample.sentences.select("separator", "marker")[candidates.examples[parts.row_of_value] + offsets]
    number = pl.col("marker").str.extract("([0-9]+)").cast(pl.Int32)
    marked = ((pl.len() > 1) & (number.is_null() | in_a_count(number))).over("candidate")
    pieces = layout.with_columns(candidate=parts.row_of_value).select(
        "candidate",
        text=pl.col("separator")
        + pl.when(marked).then("marker").otherwise(pl.lit(""))
        + sample.wordings["wording"].gather(parts.values),
    )
    texts = pieces.group_by("candidate", maintain_order=True).agg(pl.col("text").str.join("").str.strip_chars())
    return list(map(with_distinct_slots, texts["text"]))
