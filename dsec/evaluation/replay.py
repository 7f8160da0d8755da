"""The paper's six agent-side measures, from conversations replayed against a pool. They are not live acceptance."""

import numpy as np
import polars as pl

from dsec.arrays import Flags, Ints


def accepted(acceptable: Flags, ranking: Ints) -> Flags:
    """For each turn, whether any suggested template would have done."""
    return np.take_along_axis(acceptable, ranking, axis=1).sum(1) > 0


def unique_rate(acceptable: Flags) -> float:
    """One minus the share of templates that can go, least used first, without any turn losing its cover."""
    cover, needed = acceptable.sum(1), acceptable.shape[1]
    for template in np.argsort(acceptable.sum(0), kind="stable"):
        if (cover[acceptable[:, template]] > 1).all():
            cover, needed = cover - acceptable[:, template], needed - 1
    return float(needed / acceptable.shape[1])


def measures(turns: pl.DataFrame, acceptable: Flags, ranking: Ints, min_conversations: int) -> dict[str, float]:
    """`turns` are agent turns in order, with `conversation` and `kind` (what a missing template would stand for).

    `acceptable` is (turns, templates), and `ranking` (turns, up to 10) the templates suggested before each turn.
    """
    turns = turns.with_columns(accepted=accepted(acceptable, ranking), covered=acceptable.sum(1) > 0)
    contacts = turns.group_by("conversation").agg(
        all_accepted=pl.col("accepted").all(),
        depth=pl.col("accepted").cast(pl.Int8).cum_min().mean(),
        messages=pl.len(),
    )
    missing = (
        turns.filter(~pl.col("covered")).drop_nulls("kind").group_by("kind").agg(pl.col("conversation").n_unique())
    )
    all_accepted, depth, messages = contacts.drop("conversation").mean().row(0)
    return {
        "top10_acceptance": float(turns["accepted"].to_numpy().mean()),
        "top1_acceptance": float(accepted(acceptable, ranking[:, :1]).mean()),
        "all_accepted": all_accepted,
        "first_rejection_depth": depth,
        "unique_rate": unique_rate(acceptable),
        "missing_templates": int((missing["conversation"] >= min_conversations).sum()),
        "messages_per_contact": messages,
        "turns": len(turns),
    }
