"""Choose which clusters get a template, and the wording of each."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dsec.arrays import Floats, unit_rows
from dsec.clustering.guide import Guide
from dsec.templates.frames import find_frames
from dsec.transcripts.sample import Sample

VARIANTS = 5
_NEGLIGIBLE = 0.001  # of distinct replies: a cluster this small that also seldom repeats is a stray part of another
_OFTEN = 10
_CENTRALITY = 10
_UNIFORM = 0.9  # a cluster this close to its wording needs no hole
_ALIKE = 0.7  # of the likeness that makes a sure paraphrase


@dataclass(frozen=True)
class Choice:
    cluster: int
    keys: list[str]
    """The template's wording first, then its variants."""
    wordings: list[str]
    confidence: float


def _polish(wording: pl.Expr) -> pl.Expr:
    """Marks of care, each worth as much as doubling a wording's uses."""
    marks = [
        ~wording.str.contains(r"^\p{Ll}|[.!?] \p{Ll}|\bi\b"),
        wording.str.contains(r"[.!?。！？؟]$"),
        ~wording.str.contains(r"[!?.,]{2}| [!?.,]|\p{Ll}[!?,]\p{L}|\p{Lu}{4}|, \p{Lu}\p{Ll}|\p{Ll} \p{Lu}\p{Ll}"),
    ]
    return pl.sum_horizontal(marks) * math.log(2)


def _wordings(turns: pl.DataFrame, misspelt: Collection[str]) -> pl.DataFrame:
    """A row for each eligible wording, in the cluster of most of its turns and in its best spelling."""
    turns = turns.filter("eligible")
    # A name can look like a number ("Cafe 42"), but not the other way round.
    names = -pl.col("wording").str.count_matches(r"\{(?:number|id)\}").cast(pl.Int32)
    spellings = (
        turns.group_by("key", "wording")
        .agg(pl.col("message").min(), uses=pl.col("owner").n_unique())
        .with_columns(polish=_polish(pl.col("wording")))
        .sort(
            pl.col("uses") > 1,
            pl.col("uses").log() + 2 * pl.col("polish"),
            names,
            "wording",
            descending=[True, True, True, False],
        )
        .unique("key", keep="first")
    )
    words = pl.col("wording").str.to_lowercase().str.extract_all(r"[\p{L}']+")
    return (
        turns.filter(pl.col("cluster") == pl.col("cluster").mode().min().over("key"))
        .group_by("key")
        .agg(pl.col("cluster").first(), pl.col("q", "central").mean(), owners=pl.col("owner").n_unique())
        .join(spellings, on="key")
        .with_columns(typos=words.list.eval(pl.element().is_in(list(misspelt))).list.sum())
    )


def _turns(sample: Sample, z: Floats, log_q: Floats) -> pl.DataFrame:
    cluster, reply = log_q.argmax(1), sample.reply_of_turn
    centres = np.zeros((log_q.shape[1], z.shape[1]))
    np.add.at(centres, cluster[reply], z[reply])
    central = (unit_rows(z) * unit_rows(centres)[cluster]).sum(1)
    return sample.agent_turns.with_columns(
        cluster=cluster[reply], q=np.exp(log_q.max(1))[reply], central=central[reply]
    )


def _by_cluster(wordings: pl.DataFrame, merit: pl.Expr) -> list[pl.DataFrame]:
    return wordings.sort("cluster", merit.round(5), "key", descending=[False, True, False]).partition_by("cluster")


def _choice(wordings: pl.DataFrame) -> Choice:
    best = wordings.head(1 + VARIANTS)
    return Choice(best["cluster"][0], best["key"].to_list(), best["wording"].to_list(), best["q"][0])


def choose_by_confidence(sample: Sample, z: Floats, log_q: Floats, size: int) -> list[Choice]:
    """The paper's rule: each cluster's eligible message of highest q. `z` and `log_q` have a row for each reply."""
    clusters = _by_cluster(_wordings(_turns(sample, z, log_q), ()), pl.col("q"))
    return [_choice(wordings) for wordings in sorted(clusters, key=lambda rows: -rows["owners"].sum())[:size]]


def choose_by_coverage(
    sample: Sample, z: Floats, log_q: Floats, guide: Guide, misspelt: Collection[str], size: int
) -> list[Choice]:
    """Each cluster's most used, typical and careful wording, for the clusters where that stands in for most."""
    turns = _turns(sample, z, log_q)
    frames = find_frames(turns)
    merit = pl.col("owners").log() + pl.col("polish") + _CENTRALITY * pl.col("central") - 2 * pl.col("typos")
    shares = np.bincount(log_q.argmax(1)) / len(z)
    ranked = []
    for wordings in _by_cluster(_wordings(turns, misspelt), merit):
        meanings = guide.meanings[wordings["message"].to_numpy()]
        alike = wordings.filter((meanings @ meanings[0] >= _ALIKE * guide.paraphrase) | (np.arange(len(wordings)) == 0))
        choice, covered = _choice(alike), int(alike["owners"].sum())
        members = turns.filter(cluster=choice.cluster)["message"].to_numpy()
        if (frame := frames.get(choice.cluster)) and (guide.meanings[members] @ meanings[0]).mean() < _UNIFORM:
            choice, covered = replace(choice, keys=[""], wordings=[frame.wording]), frame.owners
        if shares[choice.cluster] >= _NEGLIGIBLE or covered >= _OFTEN:
            ranked.append((np.log(covered) + wordings["polish"][0] / 2, choice))
    return [choice for _, choice in sorted(ranked, key=lambda pair: -pair[0])[:size]]
