"""Estimate what each candidate is worth: the typing that it saves, and how fit it is to be sent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from dsec.arrays import Flags, Floats, Ints, unit_rows
from dsec.clustering.model import Clusterer
from dsec.sameness.agent_sentences import AgentSentences
from dsec.sameness.alignment import PICK_COST, Fits, find_fits
from dsec.sameness.rule import MOSTLY, compare_all
from dsec.templates.candidates import Candidates, list_candidates, texts_of, with_neighbours
from dsec.templates.redundancy import Passages, read_passages
from dsec.templates.topicality import topicality
from dsec.templates.wholeness import usual_ends, wholeness
from dsec.text.content_words import spelt_lengths
from dsec.text.sentences import LONGEST_PASSAGE
from dsec.text.template_syntax import as_masked
from dsec.text.tokens import SLOT
from dsec.transcripts.sample import Sample

_DOUBT = 0.05  # The chance that an agent takes a paraphrase rises over about this much cosine.
_PART_OF_A_LINE = 0.7  # An agent is less likely to pick a template for part of a message than for all of it.
_CARELESS, _NEVER_SENT = 0.05, 0.9  # The share of its worth that each fault costs a candidate.
# A reply whose `z` is within this cosine of a template's, in its cluster, earns it this share of the saving.
_IN_CLUSTER, _CLUSTER_SHARE = 0.85, 0.4


@dataclass(frozen=True)
class Shortlist:
    """The candidates that save anything, as they are known without clusters. Each array but `values` has a row each."""

    candidates: Candidates
    texts: list[str]
    fits: Fits
    values: Floats
    """For each fit: its saving, times its weight and the chance that an agent would take it."""
    quality: Floats
    """From 0 to 1."""
    lengths: Ints
    one_line: Flags
    was_sent: Flags
    """See `_times_sent`."""
    embeddings: Floats
    is_step: Flags
    """For each of the agents' sentences, whether it is a step of a procedure."""


@dataclass(frozen=True)
class ValuedCandidates(Shortlist):
    cluster_value: Floats
    """What it earns on top as its cluster's first template, from the wordings that only DSEC knows to be one reply."""
    clusters: Ints
    confidences: Floats
    passages: Passages
    topicality: Floats
    """From 0 for a pleasantry to 1. See `topicality`."""
    is_procedure: Flags
    """Whether it has several lines, and is too long to be taken as one reply of its cluster."""


def _sums(candidates: Candidates, per_wording: Floats | Ints) -> Floats:
    """Over each candidate's sentences."""
    parts = candidates.sentences
    ones = np.ones(len(parts.values), np.float32)
    return sparse.csr_matrix((ones, parts.values, parts.offsets), (len(parts), len(per_wording))) @ per_wording


def _sums_by_line(fits: Fits, replies: AgentSentences, per_sentence: Ints) -> tuple[Ints, Ints, Ints]:
    """For each fit, the sum before it on its first line, inside it, and after it on its last line."""
    turns, sums = replies.table["turn"].to_numpy(), np.concatenate([[0], per_sentence.cumsum()])
    line_starts, line_ends = (sums[np.searchsorted(turns, turns, side)] for side in ("left", "right"))
    starts, ends = sums[fits.starts], sums[fits.ends]
    return starts - line_starts[fits.starts], ends - starts, line_ends[fits.ends - 1] - ends


def _values(fits: Fits, replies: AgentSentences) -> Floats:
    chance = special.expit((fits.cosines - replies.said.paraphrase + _DOUBT / 2) / _DOUBT)
    before, _, after = _sums_by_line(fits, replies, replies.transcript.lengths)
    chance *= np.where(before + after > PICK_COST, _PART_OF_A_LINE, 1)
    return fits.savings.clip(0) * chance * replies.weights_of(fits)


def _times_sent(candidates: Candidates, fits: Fits, replies: AgentSentences) -> Floats:
    """How often each was sent word for word, as whole lines or after only a short opening such as an apology."""
    opening, inside, after = _sums_by_line(fits, replies, replies.transcript.lengths)
    slots_before = _sums_by_line(fits, replies, replies.table["wording"].str.count_matches(SLOT).to_numpy())[0]
    only_an_opening = (inside >= MOSTLY * (opening + inside)) & (slots_before == 0)
    whole = np.where(only_an_opening, 0, opening) + after <= PICK_COST
    # Sums of random codes stand for runs of sentences.
    codes = np.random.default_rng(0).integers(2**40, size=len(replies.wordings.lengths))
    before = np.concatenate([[0], codes[replies.table["row"].to_numpy()].cumsum()])
    own = np.add.reduceat(codes[candidates.sentences.values], candidates.sentences.offsets[:-1])
    verbatim = before[fits.ends] - before[fits.starts] == own[fits.templates]
    return np.bincount(fits.templates, verbatim & whole, len(own)).astype(float)


def _polish(candidates: Candidates, sent: Floats, sample: Sample, lengths: Ints) -> Floats:
    """Careless typing lowers it, and so does being put together from several replies."""
    faults = _sums(candidates, (3 - sample.wordings["care"].to_numpy()) * lengths) / _sums(candidates, lengths).clip(1)
    return (1 - _CARELESS * faults) * (1 - _NEVER_SENT / (1 + sent) ** 2)


def _cluster_values(
    listed: Shortlist,
    sample: Sample,
    replies: AgentSentences,
    clusterer: Clusterer,
    z: Floats,
    own_z: Floats,
    clusters: Ints,
) -> Floats:
    """For each one-line candidate that was sent, a share of what the best in its cluster would save on that cluster.

    `z` has a row for each of the sample's replies, and `own_z` and `clusters` for each candidate. The value is the
    same for a whole cluster, so that it decides which clusters get a template and leaves the wording to the fits. A
    reply counts once more for each of its slots, because values come in any order, and the fits therefore miss more of
    its wordings. A step does not count, since only its whole procedure can be a template.
    """
    turns, reply = sample.agent_turns, sample.reply_of_turn
    by_turn = replies.table.filter(~listed.is_step).group_by("turn").first().select("turn", "weight")
    weights = turns.select("turn").join(by_turn, on="turn", how="left", maintain_order="left")["weight"].fill_null(0)
    uses, typed = (
        np.bincount(reply, (weights * (1 + turns["wording"].str.count_matches(SLOT))).to_numpy()),
        np.bincount(reply, spelt_lengths(turns["wording"])) / np.bincount(reply),
    )
    of_reply = clusterer.log_q(z).argmax(1)
    theirs, directions = (unit_rows(each - clusterer.centre) for each in (z, own_z))
    values, whole = np.zeros(len(clusters)), listed.one_line & listed.was_sent
    for cluster in np.unique(clusters[whole]):
        own, members = whole & (clusters == cluster), of_reply == cluster
        savings = (np.minimum(listed.lengths[own, None], typed[members]) - PICK_COST).clip(0)
        values[own] = (((directions[own] @ theirs[members].T >= _IN_CLUSTER) * savings) @ uses[members]).max()
    return _CLUSTER_SHARE * values


def shortlist(sample: Sample, replies: AgentSentences, min_conversations: int, most: int) -> Shortlist | None:
    """The `most` candidates that would save most by themselves, or None if none would save anything."""
    wordings, slots = replies.wordings, sample.wordings["wording"].str.count_matches(SLOT).to_numpy()
    lenient = replace(wordings, paraphrase=wordings.paraphrase - _DOUBT)
    verdicts = compare_all(lenient, replies.said, among=np.flatnonzero(sample.wordings["eligible"].to_numpy()))
    linked = with_neighbours(sample, replies, verdicts, min_conversations)
    candidates = list_candidates(linked, sample, replies, verdicts)
    fits = find_fits(candidates.sentences, wordings.lengths, slots, verdicts, replies.transcript)
    worth = np.bincount(fits.templates, _values(fits, replies), len(candidates.examples))
    if not worth.any():
        return None
    best = np.argsort(-worth, kind="stable")[: min(most, np.count_nonzero(worth))]
    candidates, fits = candidates.take(best), fits.take(best)
    texts, sent = texts_of(candidates, sample), _times_sent(candidates, fits, replies)
    lengths = _sums(candidates, wordings.lengths).astype(np.int64)
    return Shortlist(
        candidates,
        texts,
        fits,
        _values(fits, replies),
        _polish(candidates, sent, sample, wordings.lengths)
        * wholeness(candidates, fits, linked)
        * usual_ends(candidates, fits, verdicts, replies.transcript.wordings),
        lengths,
        one_line=np.array(["\n" not in text for text in texts]),
        was_sent=sent > 0,
        embeddings=unit_rows(_sums(candidates, wordings.vectors * wordings.lengths[:, None].astype(np.float32))),
        is_step=linked["is_step"].to_numpy(),
    )


def _cluster_means(values: Floats, weights: Floats, clusters: Ints) -> Floats:
    means: Floats = np.bincount(clusters, values * weights) / np.bincount(clusters, weights).clip(1e-9)
    return means[clusters]


def with_clusters(
    listed: Shortlist, sample: Sample, replies: AgentSentences, clusterer: Clusterer, z: Floats
) -> ValuedCandidates:
    def directions_of(texts: Sequence[str]) -> Floats:
        return unit_rows(clusterer.encode(sample.vocabulary.encode(as_masked(texts))) - clusterer.centre)

    tokens = sample.vocabulary.encode(as_masked(listed.texts))
    own_z, topical = clusterer.encode(tokens), topicality(tokens, sample)
    log_q = clusterer.log_q(own_z)
    clusters = log_q.argmax(1)
    is_procedure = ~listed.one_line & (listed.candidates.sentences.lengths > LONGEST_PASSAGE)
    # The wordings of one reply share their topicality, or an odd word would decide between them.
    worth = np.bincount(listed.fits.templates, listed.values) * listed.quality * ~is_procedure
    topical = np.where(is_procedure, topical, _cluster_means(topical, worth, clusters))
    return ValuedCandidates(
        **vars(listed),
        cluster_value=_cluster_values(listed, sample, replies, clusterer, z, own_z, clusters),
        topicality=topical,
        is_procedure=is_procedure,
        clusters=clusters,
        confidences=np.exp(log_q.max(1)),
        passages=read_passages(
            listed.candidates.sentences,
            sample.wordings["wording"],
            replies.wordings,
            listed.texts,
            listed.embeddings,
            directions_of,
        ),
    )
