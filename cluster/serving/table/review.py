"""A recorded deal as the page shows it, with an agent's opinion of each move from its own seat's view."""

from typing import Any

import numpy as np

from cardkit.jit import Record
from cardkit.tables import Tables
from cluster.agents.base import Assessor
from cluster.games import load_game
from cluster.playing.review import MUCH_LIKELIER, MUCH_RICHER, review_deals
from cluster.serving.table.scenes import Stage, card_names
from cluster.storage.records import Row, replay


def review(row: Row, agent: Assessor) -> dict[str, Any]:
    """Scene i is the table before move i, and the last is the end."""
    game, ended = load_game(row["game"]), replay(row)
    found, tables = review_deals(game, agent, [ended], forced_too=True), Tables.dealt(game, ended.start[None])
    stage = Stage(game, tables.state[0], range(game.seats), np.random.default_rng(0))

    def verdict(seat: int, move: Record, figures: Record) -> dict[str, Any]:
        play, (chance, score, is_sure) = game.notation.spell(move), figures.item()
        return play._asdict() | {
            "cards": stage.suits.dress(seat, card_names(play.cards)),
            "chance_to_win": None if np.isnan(chance) else chance,
            "expected_score": None if np.isnan(score) else score,
            "sure": is_sure,
        }

    scenes, opinions = [], []
    costs, chance_costs, stakes = (column[0].tolist() for column in (found.cost, found.chance_cost, found.stakes))
    for step, move in enumerate(ended.history[: ended.length]):
        scenes.append(stage.scene())
        in_score, in_chance = costs[step] / stakes[step] / MUCH_RICHER, chance_costs[step] / MUCH_LIKELIER
        opinions.append(
            {
                "seat": int(move.seat),
                "played": verdict(move.seat, move, found.played[0, step]),
                "best": verdict(move.seat, found.best_moves[0, step], found.best[0, step]),
                "gravity": max(in_score, in_chance) if found.is_choice[0, step] else 0,  # from 1 up it is a mistake
                "cost": {"chance": chance_costs[step]} if in_chance > in_score else {"score": costs[step]},
            }
        )
        tables.play(tables.rows, move[None])
    scenes.append(stage.scene())
    return {"game": game.name, "players": row["players"], "scenes": scenes, "plays": stage.moves, "opinions": opinions}
