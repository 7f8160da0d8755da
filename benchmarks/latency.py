"""Time a loaded pool's answers.

python benchmarks/latency.py POOL TRANSCRIPTS.parquet
"""

import sys
import time

import numpy as np
import polars as pl

import dsec


def main(path: str, transcripts: str) -> None:
    pool, turns = dsec.Pool.load(path), pl.read_parquet(transcripts)
    conversations = [chat.select("speaker", "text").rows() for chat in turns.partition_by("conversation_id")[:60]]
    histories = [chat[:end] for chat in conversations for end in range(len(chat))]
    pool.suggest(histories[1], include_proposed=True)
    seconds = []
    for history in histories:
        start = time.perf_counter()
        pool.suggest(history, include_proposed=True)
        seconds.append(time.perf_counter() - start)
    median, slow = np.percentile(seconds, [50, 95]) * 1000
    print(f"Pool.suggest, {len(histories)} histories: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
    replies = turns.filter(speaker="agent")["text"].unique().to_list()
    start = time.perf_counter()
    pool.assign(replies)
    print(f"Pool.assign, {len(replies)} distinct texts: {len(replies) / (time.perf_counter() - start):,.0f} a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
