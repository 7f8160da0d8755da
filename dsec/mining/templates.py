"""The stage that chooses templates, from the sample's sentences and the clusters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dsec.arrays import Floats, Ints
from dsec.clustering.model import Clusterer
from dsec.config import Settings
from dsec.evaluation.saving import additions
from dsec.sameness.agent_sentences import AgentSentences, read_replies
from dsec.sameness.embedders import Embed
from dsec.templates.candidates import Candidates, texts_of
from dsec.templates.greedy_selection import select
from dsec.templates.proposal import VARIANTS, Proposal
from dsec.templates.valuation import Shortlist, ValuedCandidates, shortlist, with_clusters
from dsec.transcripts.sample import Sample

_FOLDS = 3
# More templates are chosen than the pool has room for. They replace rejected ones, and show what a larger
# pool would save.
_SPARE, _FEWEST_CHOSEN = 1.5, 300
_CANDIDATES_A_PLACE = 12  # Only this many candidates for each of those, the best by themselves, take part.
_MISSING = 20


@dataclass(frozen=True)
class Selection:
    choices: list[Proposal]
    """The most useful first. There are more than `size`, to stand in for any that reviewers have rejected."""
    saving_by_size: list[float] | None = None
    """The share of typing that the first one, two and more would save, by cross-validation."""


def _wordings(
    valued: ValuedCandidates, chosen: Ints, sample: Sample, paraphrase: float, min_conversations: int
) -> list[dict[str, int]]:
    """Each chosen candidate's text, and the commonest other wordings of the replies that it fits."""
    rows, customers = sample.sentences["row"].to_list(), sample.sentences["customer"].to_list()
    barred, fits = set(np.flatnonzero(~sample.wordings["eligible"].to_numpy()).tolist()), valued.fits
    examples: dict[tuple[int, ...], int] = {}
    uses = []
    for candidate, parts in zip(chosen, valued.candidates.sentences.take(chosen), strict=True):
        own, stretch = tuple(parts.tolist()), slice(*fits.offsets[candidate : candidate + 2])
        examples[own], sent_to = int(valued.candidates.examples[candidate]), defaultdict(set)
        sure = fits.cosines[stretch] >= paraphrase
        for start, end in zip(fits.starts[stretch][sure].tolist(), fits.ends[stretch][sure].tolist(), strict=True):
            if barred.isdisjoint(key := tuple(rows[start:end])):
                examples.setdefault(key, start)
                sent_to[key].add(customers[start])
        others = [key for key in sent_to if key != own and len(sent_to[key]) >= min_conversations]
        others.sort(key=lambda key: -len(sent_to[key]))
        uses.append({key: len(sent_to[key]) for key in (own, *others[:VARIANTS])})
    examples = {key: examples[key] for each in uses for key in each}
    texts = dict(zip(examples, texts_of(Candidates.of(examples), sample), strict=True))
    return [{texts[key]: count for key, count in each.items()} for each in uses]


def _cross_validated(
    valued: ValuedCandidates, replies: AgentSentences, folds: Ints, chosen: list[Ints], size: int
) -> list[float]:
    """`chosen` has the templates that were chosen without each fold. Add up what each further one saves in it."""
    added = np.zeros(size)
    for fold, templates in enumerate(chosen):
        fits = valued.fits.take(templates)
        savings = (
            fits.savings
            * replies.weights_of(fits)
            * (folds[fits.starts] == fold)
            * (fits.cosines >= replies.said.paraphrase)
        )
        earned, counted = np.zeros(len(folds)), savings > 0
        for template, start, end, saving in zip(
            *(each[counted].tolist() for each in (fits.templates, fits.starts, fits.ends, savings)), strict=True
        ):
            if (gain := saving - earned[start:end].sum()) > 0:
                earned[start:end] = saving / (end - start)
                added[template] += gain
    return (added.cumsum() / replies.typed.sum()).tolist()


def _most_chosen(settings: Settings) -> int:
    return max(round(_SPARE * settings.size), _FEWEST_CHOSEN)


def list_for_pool(sample: Sample, embed: Embed, settings: Settings) -> tuple[AgentSentences, Shortlist | None]:
    """The part of the choice that needs no clusters."""
    replies = read_replies(sample, embed)
    return replies, shortlist(sample, replies, settings.min_conversations, _CANDIDATES_A_PLACE * _most_chosen(settings))


def choose_by_saving(
    sample: Sample, replies: AgentSentences, valued: ValuedCandidates, settings: Settings, most: int | None = None
) -> Selection:
    """Choose the templates, and cross-validate their saving. With `most`, stop after that many, which is faster."""
    size = most or _most_chosen(settings)
    folds = (sample.sentences["conversation"].to_numpy() >> np.uint64(16)) % np.uint64(_FOLDS)
    # The gate replays the holdout, which therefore must not have helped to choose.
    subsets = [~sample.sentences["held_out"].to_numpy(), *(folds != fold for fold in range(_FOLDS))]
    chosen, *without_folds = select(valued, replies, subsets, size)
    choices = [
        Proposal(wordings, int(valued.clusters[each]), float(valued.confidences[each]))
        for each, wordings in zip(
            chosen, _wordings(valued, chosen, sample, replies.said.paraphrase, settings.min_conversations), strict=True
        )
    ]
    return Selection(choices, _cross_validated(valued, replies, folds, without_folds, size)[: len(choices)])


def missing_templates(
    texts: Sequence[str], sample: Sample, replies: AgentSentences, clusterer: Clusterer, z: Floats, settings: Settings
) -> list[dict[str, Any]]:
    """The templates that would add most to `texts`, as `additions` describes them."""
    taken, fits = np.zeros(len(replies.table), bool), replies.fit(texts)
    for start, end in zip(fits.starts.tolist(), fits.ends.tolist(), strict=True):
        taken[start:end] = True
    listed = shortlist(sample, replies, settings.min_conversations, _CANDIDATES_A_PLACE * _FEWEST_CHOSEN)
    if listed is None:
        return []
    valued = with_clusters(listed, sample, replies, clusterer, z)
    (chosen,) = select(replace(valued, cluster_value=0 * valued.cluster_value), replies, [~taken], _MISSING)
    return additions(texts, [valued.texts[each] for each in chosen], replies)
