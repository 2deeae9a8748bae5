"""Shuffling many decks at once, sooner than numpy's `permuted` does."""

import numpy as np

from cardkit.jit import kernel


@kernel
def _fisher_yates(deck: np.ndarray, draws: np.ndarray) -> np.ndarray:
    decks = np.empty(draws.shape, deck.dtype)
    for row in range(len(draws)):
        for index, card in enumerate(deck):
            place = int(draws[row, index] * (index + 1))
            decks[row, index] = decks[row, place]
            decks[row, place] = card
    return decks


def shuffled(deck: np.ndarray, times: int, rng: np.random.Generator) -> np.ndarray:
    return _fisher_yates(deck, rng.random((times, len(deck))))


def clumped(deck: np.ndarray, ranks: np.ndarray, times: int, strays: float, rng: np.random.Generator) -> np.ndarray:
    """不洗牌: the cards of a rank lie together, as after a deal, except that a share of them stray to anywhere."""
    heaps, own = rng.random((times, ranks.max() + 1))[:, ranks], rng.random((times, len(deck)))
    places = np.where(rng.random(own.shape) < strays, own, heaps + 1e-9 * own)
    return deck[places.argsort(axis=1)]
