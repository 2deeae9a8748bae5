"""Guessing the hidden hands. A *world* is one way in which they could lie, given what the seat on turn has seen."""

import numpy as np

from cardkit.game import NOBODY, Game
from cardkit.jit import Record, kernel

CLEARLY_BEHIND = 3  # standard errors
LEAST_VARIANCE = 0.01  # so that a few worlds that happen to agree prove little


@kernel
def _share_out(holders: np.ndarray, room: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each card goes to a seat in proportion to the room left there, which under equal weights is a fair shuffle."""
    owners, free = np.empty(draws.shape, np.int8), room.copy()
    for world in range(len(draws)):
        free[:] = room
        for card, owner in enumerate(holders):
            if owner == NOBODY:
                pull = 0.0
                for seat in range(len(free)):
                    pull += free[seat] * weights[card, seat]
                pull *= draws[world, card]
                for seat in range(len(free)):
                    owner = seat if free[seat] and pull >= 0 else owner
                    pull -= free[seat] * weights[card, seat]
                free[owner] -= 1
            owners[world, card] = owner
    return owners


def draw_worlds(
    game: Game, table: Record, worlds: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """Hands as [world, seat]. `weights[card, seat]` tilts the deal. A bidder is given the cards that nobody holds."""
    cards, holders = game.foresight.unplayed(table)
    room = table.left - np.bincount(holders[holders != NOBODY], minlength=game.seats)
    room[table.turn] += (holders == NOBODY).sum() - room.sum()
    weights = np.ones((len(cards), game.seats)) if weights is None else weights[cards]
    owners = _share_out(holders, room, weights, rng.random((worlds, len(cards))))
    return game.foresight.gather(cards, owners[:, None] == np.arange(game.seats)[:, None])


def still_racing(outcomes: np.ndarray) -> np.ndarray:
    """From [move, world], which moves are not yet clearly behind the best in the same worlds."""
    gaps = outcomes[outcomes.mean(axis=1).argmax()] - outcomes
    return gaps.mean(axis=1) <= CLEARLY_BEHIND * np.sqrt((gaps.var(axis=1) + LEAST_VARIANCE) / gaps.shape[1])
