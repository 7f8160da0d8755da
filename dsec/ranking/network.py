"""The ranking model: one tower reads the conversation so far, another reads a reply, and their product is its score."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from dsec.arrays import Flags, Ints, Ragged
from dsec.training.team import Team

WIDTH = 96
MEMORY = 48
"""Turns of history that the model sees."""
_DROPOUT, _GRAM_DROPOUT = 0.25, 0.15

Bags = tuple[Tensor, Tensor, Tensor]


def bag_tensors(bags: Ragged, team: Team) -> Bags:
    """The arguments of an `EmbeddingBag`, with each bag scaled by the root of its size."""
    scales = (bags.lengths.clip(1) ** -0.5).astype(np.float32)[bags.owners]
    return team.tensor(bags.values.astype(np.int64)), team.tensor(bags.offsets[:-1]), team.tensor(scales)


@dataclass(frozen=True)
class Turns:
    bags: Ragged
    """The n-grams of each turn."""
    agent: Flags

    def tensors(self, histories: Ragged, team: Team) -> tuple[Tensor, ...]:
        """For `Network.states`. Each row of `histories` lists turns, oldest first."""
        # Slot 0 is the empty turn: the start of a conversation, and the padding after its end.
        slots = Ragged(np.arange(1, len(histories.values) + 1), histories.offsets).padded()
        return (
            *bag_tensors(self.bags.take(histories.values), team),
            team.tensor(self.agent[histories.values].astype(np.int64)),
            team.tensor(np.pad(slots, ((0, 0), (1, 0)))),
        )


class Network(nn.Module):
    def __init__(self, grams: int) -> None:
        super().__init__()
        self.turn_grams = nn.EmbeddingBag(grams, WIDTH, mode="sum")
        self.reply_grams = nn.EmbeddingBag(grams, WIDTH, mode="sum")
        for table in (self.turn_grams, self.reply_grams):
            nn.init.normal_(table.weight, std=0.05)
        self.by_speaker = nn.Linear(WIDTH, 2 * WIDTH)
        self.memory = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        self.history_head = nn.Sequential(
            self.dropout, nn.Linear(2 * WIDTH, 2 * WIDTH), nn.GELU(), self.dropout, nn.Linear(2 * WIDTH, WIDTH)
        )
        self.reply_head = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))

    def states(self, grams: Tensor, offsets: Tensor, scales: Tensor, agent: Tensor, slots: Tensor) -> Tensor:
        """(histories, 1 + turns, WIDTH): place t has read the first t turns."""
        read = self.turn_grams(grams, offsets, nn.functional.dropout(scales, _GRAM_DROPOUT, self.training))
        as_customer, as_agent = self.by_speaker(read).chunk(2, dim=1)
        turns = nn.functional.pad(torch.where(agent[:, None] > 0, as_agent, as_customer), (0, 0, 1, 0))
        inputs = self.dropout(nn.functional.embedding(slots, turns))
        states: Tensor = self.history_head(torch.cat([self.memory(inputs)[0], inputs], dim=2))
        return states

    def replies(self, grams: Tensor, offsets: Tensor, scales: Tensor) -> Tensor:
        """(replies, WIDTH)"""
        vectors: Tensor = self.reply_head(self.reply_grams(grams, offsets, scales))
        return vectors

    def scores(self, *tensors: Tensor) -> Tensor:
        """(conversations, candidates, turns), from the candidates' bags and then the arguments of `states`."""
        return (self.states(*tensors[3:])[:, :-1] @ self.replies(*tensors[:3]).T).float().mT

    def forward(self, wanted: Tensor, *tensors: Tensor) -> Tensor:
        """Each conversation's summed cross-entropy. `wanted` is the candidate that each turn was, or -1."""
        return nn.functional.cross_entropy(self.scores(*tensors), wanted, ignore_index=-1, reduction="none").sum(1)


def spans(starts: Ints, ends: Ints) -> Ragged:
    """Row i is `range(starts[i], ends[i])`."""
    lengths = ends - starts
    return Ragged.of_lengths(np.arange(lengths.sum()) + np.repeat(ends - np.cumsum(lengths), lengths), lengths)
