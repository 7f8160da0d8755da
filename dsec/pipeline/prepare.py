"""A build's data stages: everything that does not depend on the method."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from dsec.config import Settings
from dsec.embeddings.glove import Glove, train_glove
from dsec.errors import DsecError
from dsec.pipeline.corpus import Corpus, Counts, count_messages, read_corpus
from dsec.pipeline.passes import count_cooccurrences, draw_sample
from dsec.pipeline.run import Run
from dsec.store.inputs import InputFile
from dsec.transcripts.conversations import fingerprints
from dsec.transcripts.sample import Sample, make_sample


@dataclass(frozen=True)
class Prepared:
    files: list[InputFile]
    corpus: Corpus
    counts: Counts
    sample: Sample
    trained_on: pl.Series
    glove: Glove
    key: str
    """Names everything above, for the stages that depend on it."""

    def summary(self) -> dict[str, Any]:
        turns = self.sample.turns
        sample = {
            "conversations": turns["conversation"].n_unique(),
            "held_out_conversations": turns.filter("held_out")["conversation"].n_unique(),
            "turns": len(turns),
            "distinct_replies": len(self.sample.replies),
            "vocabulary": len(self.sample.vocabulary),
        }
        return {
            "inputs": [file.describe() for file in self.files],
            "counts": asdict(self.counts),
            "sample": sample,
            "glove_costs": self.glove.costs,
        }


def _dropped(counts: Counts) -> str:
    return ", ".join(f"{count:,} ({reason})" for reason, count in counts.dropped.items())


def _check_agent_turns(counts: Counts) -> None:
    if not counts.agent_turns:
        dropped = f" Rows dropped: {_dropped(counts)}." if counts.dropped else ""
        raise DsecError(
            f"The input has no agent turns, and {counts.customer_turns:,} of customers.{dropped}\n"
            "Mark agents' rows with `agent` in the `speaker` column. `dsec inspect` shows what is read."
        )


def _check_repeats(sample: Sample, settings: Settings) -> None:
    if not sample.wordings["eligible"].any():
        conversations = sample.turns["conversation"].n_unique()
        raise DsecError(
            f"No reply is repeated enough to be a template, in {conversations:,} conversations. "
            f"A reply must be seen in {settings.min_conversations} (min_conversations), and each of its words in "
            f"{settings.word_evidence} (word_conversations).\n"
            "Give more transcripts, lower those settings, or, for long messages, use --set unit=sentence."
        )


def prepare(files: list[InputFile], run: Run) -> Prepared:
    settings, work, progress, tasks = run.settings, run.work, run.progress, run.map_tasks
    counting = work.stage("count", str(work.folder), [file.describe() for file in files], settings.input, settings.unit)
    with progress.stage("Read, mask and count"):

        def count() -> tuple[Corpus, Counts]:
            corpus = read_corpus(files, counting.folder, settings.input, tasks)
            return corpus, count_messages(corpus, settings.unit, tasks)

        corpus, counts = counting.run(count)
        _check_agent_turns(counts)
        progress.note(f"{counts.conversations:,} conversations")
        progress.note(f"{counts.agent_turns:,} agent and {counts.customer_turns:,} customer turns")
        if counts.dropped:
            progress.note(f"dropped {_dropped(counts)}")

    limits = (settings.sample_turns, settings.vocabulary_size, settings.word_evidence, settings.min_conversations)
    sampling = work.stage("sample", counting.key, limits)
    with progress.stage("Find slots"):

        def find_slots() -> tuple[Sample, pl.Series]:
            turns = draw_sample(corpus, settings.sample_turns, tasks)
            sample = make_sample(turns, settings)
            learnt = pl.col("conversation").is_in(sample.turns.filter(~pl.col("held_out"))["conversation"].implode())
            return sample, fingerprints(turns.filter(learnt))["fingerprint"]

        sample, trained_on = sampling.run(find_slots)
        _check_repeats(sample, settings)
        progress.note(f"{len(sample.vocabulary):,} words are safe to keep")

    embedding = work.stage("glove", sampling.key, settings.glove, settings.seed)
    with progress.stage("Train CS-GloVe"):

        def embed() -> Glove:
            pairs = count_cooccurrences(corpus, sample.vocabulary, settings.glove.window, tasks)
            return train_glove(pairs, len(sample.vocabulary), settings.glove, settings.seed)

        glove = embedding.run(embed)
    return Prepared(files, corpus, counts, sample, trained_on, glove, embedding.key)
