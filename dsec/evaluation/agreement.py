"""How well clusters agree with gold labels."""

import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def agreement(labels: pl.Series, clusters: pl.Series) -> dict[str, float | None]:
    """`nmi`, `ari`, and `acc`: the share of turns that the best one-to-one matching gets right."""
    if labels.is_empty():
        return dict.fromkeys(("nmi", "acc", "ari"))
    gold, found = labels.rank("dense").to_numpy(), clusters.rank("dense").to_numpy()
    table = contingency_matrix(gold, found)
    return {
        "nmi": float(normalized_mutual_info_score(gold, found)),
        "acc": float(table[linear_sum_assignment(table, maximize=True)].sum() / len(gold)),
        "ari": float(adjusted_rand_score(gold, found)),
    }
