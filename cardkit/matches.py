"""Matches, deal after deal."""

import numpy as np

from cardkit.game import NOBODY, Game, Rules


def has_matches(game: Game, rules: Rules) -> bool:
    return game.match is not None and game.match.applies(rules)


class Matches:
    """While any are `live`, play their `starts` and hand the tables to `finish_deals`.

    Under rules without matches, each is a single deal. So many `copies` in a row get the same run of decks.
    """

    def __init__(self, game: Game, rules: Rules, count: int, rng: np.random.Generator, copies: int = 1) -> None:
        self._match = game.match if has_matches(game, rules) else None
        self._rules, self._count, self._rng, self._copies = rules, count, rng, copies
        self.live = np.arange(count * copies)
        self.winners = np.full(count * copies, NOBODY)  # a seat of the side that won
        self.starts = (self._match.first_deals if self._match else game.draw)(rules, count, rng).repeat(copies)

    def finish_deals(self, tables: np.ndarray) -> None:
        if self._match:
            self.starts = self._match.first_deals(self._rules, self._count, self._rng)[self.live // self._copies]
            self.winners[self.live] = self._match.carry_over(tables, self.starts)
        else:
            self.winners[self.live] = tables["scores"].argmax(axis=1)
        goes_on = self.winners[self.live] == NOBODY
        self.live, self.starts = self.live[goes_on], self.starts[goes_on]
