"""Reading the table: drawing hidden hands that fit how their seats have played.

A small network places the unseen cards one by one. It has learned where they really lay in self-play.
"""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from cardkit.game import Game
from cardkit.jit import Record
from cardkit.layouts import WORD
from cardkit.placing import STRENGTHS, describe_next, unseen_at, worlds_of
from cluster.agents.loading import PRETRAINED
from cluster.agents.models.heads import Head
from cluster.agents.models.torch_utils import disable_onednn, relu, unpack_bits
from cluster.games import load_game

WIDTH, STRENGTH_WIDTH, CARD_WIDTH = 256, 64, 96


class Reader(nn.Module):
    def __init__(self, count_state_words: int, seats: int) -> None:
        super().__init__()
        self._state_words = count_state_words  # any later ones are left out
        self.entry = nn.Linear(WORD * count_state_words, WIDTH)
        self.layer = nn.Linear(WIDTH, WIDTH)
        self.by_strength = nn.Linear(WIDTH, STRENGTHS * STRENGTH_WIDTH)
        self.head = Head(STRENGTH_WIDTH, seats, CARD_WIDTH, seats - 1)

    def read(self, states: Tensor) -> Tensor:
        """[state, strength, unit]"""
        trunk = relu(self.entry(unpack_bits(states[:, : self._state_words].contiguous(), torch.float32)))
        return self.by_strength(trunk + relu(self.layer(trunk))).unflatten(1, (STRENGTHS, -1))

    def forward(self, reading: Tensor, cards: Tensor, room: Tensor) -> Tensor:
        """The logit of each other seat for each card. With an output of zero, that is a fair shuffle."""
        return self.head(reading, cards) + room.float().log()


@cache
def _reader_of(name: str) -> Reader:
    weights = safetensors.torch.load_file(Path(PRETRAINED, f"{name}-reader.safetensors"))
    reader = Reader(weights["entry.weight"].shape[1] // WORD, load_game(name).seats)
    reader.load_state_dict(weights)
    return reader


@torch.no_grad()
def read_table(
    game: Game, table: Record, state: np.ndarray, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Different worlds, as hands by [world, seat] in the order that they came up, and which of them each draw gave.

    `state` has the features of the seat on turn.
    """
    reader, unseen, each = _reader_of(game.name), unseen_at(game, table), np.arange(draws)
    counts, room = np.tile(unseen.counts, (draws, 1, 1)), np.tile(unseen.room, (draws, 1))
    places, noise = np.empty((draws, len(unseen.strengths)), int), rng.gumbel(size=(len(unseen.strengths), *room.shape))
    with disable_onednn():
        (reading,) = reader.read(torch.from_numpy(state[None]))
        for card, strength in enumerate(unseen.strengths):
            features = torch.from_numpy(describe_next(unseen.strengths[card:], counts, room))
            logits = reader(reading[strength], features, torch.from_numpy(room)).numpy()
            places[:, card] = place = (logits + noise[card]).argmax(axis=1)
            counts[each, place, strength] += 1
            room[each, place] -= 1
    numbers: dict[bytes, int] = {}
    drawn = np.array([numbers.setdefault(world.tobytes(), len(numbers)) for world in counts])
    return worlds_of(game, table, unseen, places[np.unique(drawn, return_index=True)[1]], rng), drawn
