"""A build's passes over the counted corpus. Their results are bounded by the sample, the vocabulary or the pool."""

from functools import partial

import numpy as np
import polars as pl

from dsec.clustering.model import Clusterer
from dsec.embeddings.glove import add_pairs, count_pairs
from dsec.pipeline.corpus import BUCKET_ROWS, Corpus, MapTasks
from dsec.store.exchange import Exchange
from dsec.store.files import Location
from dsec.store.parts import read_part
from dsec.transcripts.conversations import stable_hashes
from dsec.transcripts.sample import whole_conversations, worth_sampling
from dsec.transcripts.vocabulary import Vocabulary

_MESSAGES_AT_ONCE = 100_000


def _first_turns(corpus: Corpus, limit: int, _: int) -> pl.DataFrame:
    turns = pl.DataFrame()
    for bucket in range(corpus.rows.buckets):
        turns = worth_sampling(
            pl.concat([turns, corpus.turns(bucket).select("conversation", "owner", "agent", "text")], how="diagonal")
        )
        if len(turns) > limit:
            break
    return whole_conversations(turns, limit).with_row_index()


def draw_sample(corpus: Corpus, limit: int, run: MapTasks) -> pl.DataFrame:
    """The conversations of lowest hash, which are the same however the input is ordered or split."""
    return pl.concat(run(partial(_first_turns, corpus, limit), 1)).sort("index").drop("index")


def _bucket_pairs(corpus: Corpus, vocabulary: Vocabulary, window: int, bucket: int) -> pl.DataFrame:
    messages = corpus.distinct(bucket)
    tokens = vocabulary.encode(messages["text"])
    return count_pairs(tokens, messages["count"].to_numpy(), len(vocabulary), window)


def count_cooccurrences(corpus: Corpus, vocabulary: Vocabulary, window: int, run: MapTasks) -> pl.DataFrame:
    """Over every message, the customers' too."""
    total: list[pl.DataFrame] = []
    for pairs in run(partial(_bucket_pairs, corpus, vocabulary, window), corpus.messages.buckets):
        total = [add_pairs([*total, pairs])]
    return total[0] if total else pl.DataFrame(schema={"first": pl.Int32, "second": pl.Int32, "total": pl.Int64})


def _assign_bucket(
    corpus: Corpus, vocabulary: Vocabulary, clusterer: Clusterer, uses: Exchange, bucket: int
) -> pl.DataFrame:
    replies = corpus.messages.gather(bucket).filter("agent")
    texts = replies["text"].unique()
    messages, rows = vocabulary.encode(texts).distinct()
    clusters = [
        clusterer.log_q(clusterer.encode(messages.take(part))).argmax(1)
        for part in np.array_split(np.arange(len(messages)), 1 + len(messages) // _MESSAGES_AT_ONCE)
    ]
    by_text = pl.DataFrame({"text": texts, "cluster": np.concatenate(clusters)[rows].astype(np.int32)})
    pairs = replies.join(by_text, on="text").select("cluster", conversation="conversations").explode("conversation")
    uses.scatter(f"{bucket:06}", pairs, pairs["conversation"])
    return pl.DataFrame({"messages": [len(texts)]})


def _count_uses(uses: Exchange, bucket: int) -> pl.DataFrame:
    counts = (
        uses.gather(bucket).group_by("cluster").agg(support=pl.len(), conversations=pl.col("conversation").n_unique())
    )
    return counts.cast(pl.Int64)


def count_usage(
    corpus: Corpus, vocabulary: Vocabulary, clusterer: Clusterer, folder: Location, run: MapTasks
) -> pl.DataFrame:
    """The true `support` and `conversations` of each `cluster`."""
    uses = Exchange(folder, corpus.rows.buckets)
    list(run(partial(_assign_bucket, corpus, vocabulary, clusterer, uses), corpus.messages.buckets))
    return pl.concat(run(partial(_count_uses, uses), uses.buckets)).group_by("cluster").sum()


_AS_TYPED = {"conversation": pl.UInt64, "agent": pl.Boolean, "text": pl.String}


def _part_as_typed(corpus: Corpus, conversations: pl.Series, number: int) -> pl.DataFrame:
    found = [
        rows.select(
            conversation=stable_hashes(rows["conversation_id"]), agent=pl.col("speaker") == "agent", text="text"
        )
        .filter(pl.col("conversation").is_in(conversations.implode()))
        .drop_nulls()
        for rows in read_part(corpus.parts[number], corpus.reader, BUCKET_ROWS)
    ]
    return pl.concat([pl.DataFrame(schema=_AS_TYPED), *found])


def read_as_typed(corpus: Corpus, conversations: pl.Series, run: MapTasks) -> pl.DataFrame:
    """A few conversations, unmasked, from the input itself: the work folder does not have their values."""
    found = (
        run(partial(_part_as_typed, corpus, conversations.unique()), len(corpus.parts)) if len(conversations) else ()
    )
    return pl.concat([pl.DataFrame(schema=_AS_TYPED), *found])
