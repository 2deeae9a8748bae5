"""Whole matches, each played from both sides with the same run of decks."""

from collections.abc import Sequence

import numpy as np

from cardkit.errors import InputError
from cardkit.game import Game, Rules
from cardkit.matches import Matches, has_matches
from cardkit.tables import Tables
from cluster.agents.base import Agent
from cluster.playing.duel import GAMES_AT_ONCE, Tally, Watcher, play_out, seatings_of
from cluster.playing.results import Result


def play_matches(
    game: Game,
    rules: Rules,
    agent: Agent,
    opponent: Agent,
    matches: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
    threads: int = 1,
    tally: Tally | None = None,
) -> tuple[Result, int]:
    """The result, whose score is the mean over a match's deals, and how many deals were played."""
    if not has_matches(game, rules):
        raise InputError(f"{game.name} has no matches under these rules; use --deals")
    (lineup,), seatings, rng = game.lineups(rules), seatings_of(game, rules), np.random.default_rng(seed)
    scores, deals, outcomes = np.zeros((3, 2 * matches))
    for first in range(0, 2 * matches, GAMES_AT_ONCE):
        pairs = min(GAMES_AT_ONCE, 2 * matches - first) // 2  # match i is games 2i and 2i + 1
        playing = Matches(game, rules, pairs, rng, copies=2)
        while len(live := first + playing.live):
            tables = Tables.dealt(game, playing.starts, threads)
            play_out(tables, seatings[live % 2], agent, opponent)
            for watch in watchers:
                watch(tables, seatings[live % 2])
            scores[live] += tables.state["scores"][:, lineup[0]]
            deals[live] += 1
            playing.finish_deals(tables.state)
            if tally:
                tally(len(live) - len(playing.live))
        outcomes[first : first + 2 * pairs] = np.where(np.isin(playing.winners, lineup), 1, -1)
    return Result((scores / deals).reshape(-1, 1, 2), outcomes.reshape(-1, 1, 2)), int(deals.sum())
