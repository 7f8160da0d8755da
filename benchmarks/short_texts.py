"""Score dsec against MiniLM with k-means on short texts without context, and on text without capitals or punctuation.

    python benchmarks/short_texts.py OUT --clinc data_full.json [--set KEY=VALUE]
    python benchmarks/short_texts.py OUT --replies-alone DATA/sgd-restaurants [--set KEY=VALUE]
    python benchmarks/short_texts.py OUT --unpunctuated DATA/sgd-restaurants [--set KEY=VALUE]

`data_full.json` is CLINC150 (Larson et al. 2019), from github.com/clinc/oos-eval.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import dsec
from dsec.config import parse_override
from dsec.embeddings.pretrained import ENGLISH, PretrainedEncoder
from dsec.pool import masked_texts
from dsec.training.process_group import ALONE

SIZE = 50
CONVERSATIONS = 300
REPLIES = 4000
PEER_SEEDS = 3


def clinc(file: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every third intent, with 60 training texts and 30 test texts each."""
    splits = json.loads(file.read_bytes())
    train, test = (pl.DataFrame(splits[name], ["text", "label"], orient="row") for name in ("train", "test"))
    chosen = pl.col("label").is_in(train["label"].unique().sort().gather_every(3).implode())
    train = train.filter(chosen, pl.int_range(pl.len()).over("label") % 10 < 6)
    return train.select("text", speaker=pl.lit("agent")), test.filter(chosen)


def replies_alone(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A labelled set's first replies, without their conversations."""
    train = pl.read_parquet(folder / "train.parquet").filter(speaker="agent").select("text", "speaker").head(REPLIES)
    return train, pl.read_parquet(folder / "test_labels.parquet").drop_nulls("label")


def unpunctuated(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A labelled set's first conversations, written as a speech recogniser would write them."""
    spoken = pl.col("text").str.to_lowercase().str.replace_all(r"[^\w']+", " ").str.strip_chars()
    train = pl.read_parquet(folder / "train.parquet").filter(pl.col("conversation_id").rank("dense") <= CONVERSATIONS)
    test = pl.read_parquet(folder / "test_labels.parquet").drop_nulls("label")
    return train.with_columns(spoken), test.with_columns(spoken)


def peer_ari(train: list[str], test: pl.DataFrame, clusters: list[int]) -> dict[int, float]:
    encoder = PretrainedEncoder(ENGLISH)
    fitted, tested = encoder.encode(train, ALONE), encoder.encode(test["text"].to_list(), ALONE)

    def ari(count: int, seed: int) -> float:
        return float(adjusted_rand_score(test["label"], KMeans(count, random_state=seed).fit(fitted).predict(tested)))

    return {count: float(np.mean([ari(count, seed) for seed in range(PEER_SEEDS)])) for count in clusters}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--clinc", type=Path)
    source.add_argument("--replies-alone", type=Path)
    source.add_argument("--unpunctuated", type=Path)
    parser.add_argument("--set", action="append", default=[], type=parse_override)
    args = parser.parse_args()
    sources = {clinc: args.clinc, replies_alone: args.replies_alone, unpunctuated: args.unpunctuated}
    train, test = next(read(path) for read, path in sources.items() if path)
    args.out.mkdir(parents=True, exist_ok=True)
    train.write_parquet(args.out / "train.parquet")
    pool = dsec.build(args.out / "train.parquet", args.out / "pool", size=SIZE, work=args.out, settings=dict(args.set))

    templates = [assignment.template_id for assignment in pool.assign(test["text"])]
    clusterer = pool.models.clusterer
    clusters = clusterer.log_q(clusterer.encode(pool.models.vocabulary.encode(masked_texts(test["text"])))).argmax(1)
    replies = train.filter(pl.col("speaker") == "agent")["text"].to_list()
    print(f"{len(replies):,} training and {len(test):,} test texts, {test['label'].n_unique()} labels")
    print(f"dsec, {len(pool.templates)} templates: ARI {adjusted_rand_score(test['label'], templates):.3f}")
    print(f"dsec, {clusterer.clusters} clusters: ARI {adjusted_rand_score(test['label'], clusters):.3f}")
    print(f"Test texts whose cluster has a template: {np.isin(clusters, pool.clusters).mean():.0%}")
    for count, ari in peer_ari(replies, test, [SIZE, len(pool.templates)]).items():
        print(f"MiniLM with k-means, {count} clusters: ARI {ari:.3f}")


if __name__ == "__main__":
    main()
