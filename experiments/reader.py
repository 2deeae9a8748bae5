"""Train the network with which search reads the table, on the self-play of `pretrained`, and write it to a file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
import typer
from torch import Tensor
from torch.nn.functional import cross_entropy

from cardkit.game import PLAYING, Game
from cardkit.jit import Record, kernel
from cardkit.placing import STRENGTHS, describe_next, unseen_at
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.models.torch_utils import CPU, create_autocast_context, select_dtype
from cluster.agents.reader import Reader
from cluster.games import load_game

TABLES, KEPT_SHARE, CARDS_KEPT = 2048, 0.5, 16
BATCH, HELD_OUT = 256, 10_000


class Lessons(NamedTuple):
    """For each position, and then for some of its unseen cards."""

    states: Tensor
    strengths: Tensor
    cards: Tensor
    room: Tensor
    places: Tensor


@kernel
def _walk(strengths: np.ndarray, counts: np.ndarray, room: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, ...]:
    """Place the cards where they are really `held`, in any order within a strength."""
    cards, rooms = np.empty((len(strengths), 1 + len(room)), np.int64), np.empty((len(strengths), len(room)), np.int8)
    places = np.empty(len(strengths), np.int8)
    for card, strength in enumerate(strengths):
        cards[card], rooms[card] = describe_next(strengths[card:], counts[None], room[None])[0], room
        due = np.cumsum(held[:, strength] - counts[:, strength])
        places[card] = place = np.searchsorted(due, np.random.randint(due[-1]), side="right")
        counts[place, strength] += 1
        room[place] -= 1
    return strengths.astype(np.int8), cards, rooms, places


def _lesson(game: Game, table: Record, rng: np.random.Generator) -> list[np.ndarray]:
    unseen, theirs, held = unseen_at(game, table), Tables.copying(game, [table]).state[0], []
    for steps in range(1, game.seats):
        theirs.turn = (table.turn + steps) % game.seats
        cards, holders = game.foresight.unplayed(theirs)
        held.append(np.bincount(game.foresight.strengths(table, cards[holders == theirs.turn]), minlength=STRENGTHS))
    kept = rng.integers(len(unseen.strengths), size=CARDS_KEPT)
    return [column[kept] for column in _walk(unseen.strengths, unseen.counts, unseen.room, np.array(held))]


def collect(game: Game, positions: int, most_cards: int, rng: np.random.Generator) -> Lessons:
    agent, parts = load_agent(game.name, "pretrained"), list[list[np.ndarray]]()
    while sum(len(part[0]) for part in parts) < positions:
        tables = Tables.dealt(game, game.draw_for_training(game.rules(), TABLES, rng))
        while len(choices := tables.advance()):
            cards, own = choices.field("left").sum(axis=1), tables.state["left"][choices.rows, choices.field("turn")]
            is_wanted = (choices.field("phase") == PLAYING) & (cards - own > 4) & (cards <= most_cards)
            if len(kept := choices.where(is_wanted & (rng.random(len(choices)) < KEPT_SHARE))):
                lessons = zip(*(_lesson(game, tables.state[row], rng) for row in kept.rows), strict=True)
                parts.append([kept.observe()[0], *map(np.array, lessons)])
            choices.play(agent.choose(choices))
    return Lessons(*(torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)))


def surprise(reader: Reader | None, lessons: Lessons, rows: Tensor) -> Tensor:
    """Nats for a card, by the reader or else by a fair shuffle."""
    states, strengths, cards, room, places = (column[rows] for column in lessons)
    logits = room.float().log().flatten(0, 1)
    if reader:
        with create_autocast_context(select_dtype("auto", CPU), CPU):
            own = (STRENGTHS * torch.arange(len(rows))[:, None] + strengths).flatten()
            reading = reader.read(states).flatten(0, 1).float().index_select(0, own)
            logits = reader(reading, cards.flatten(0, 1), room.flatten(0, 1))
    return cross_entropy(logits, places.flatten().long())


def train(lessons: Lessons, epochs: int) -> Reader:
    reader, steps = Reader(lessons.states.shape[1], lessons.cards.shape[2]), (len(lessons.states) - HELD_OUT) // BATCH
    optimiser = torch.optim.AdamW(reader.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * steps, pct_start=0.1)
    for _ in range(epochs):
        for rows in HELD_OUT + torch.randperm(steps * BATCH).view(steps, BATCH):
            optimiser.zero_grad()
            surprise(reader, lessons, rows).backward()
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            read, blind = (surprise(judge, lessons, torch.arange(HELD_OUT)) for judge in (reader, None))
        print(f"{read:.3f} nats for a held-out card, and {blind:.3f} by a fair shuffle", flush=True)
    return reader


def main(name: str, file: Path, positions: int = 400_000, most_cards: int = 75, epochs: int = 4) -> None:
    torch.manual_seed(0)
    reader = train(collect(load_game(name), positions, most_cards, np.random.default_rng(0)), epochs)
    safetensors.torch.save_file({name: weights.half() for name, weights in reader.state_dict().items()}, file)


if __name__ == "__main__":
    typer.run(main)
