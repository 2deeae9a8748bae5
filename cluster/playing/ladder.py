"""A round robin on one set of deals, and the ratings that fit it best."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from cardkit.game import Game, Rules
from cluster.agents.base import Agent
from cluster.playing.duel import Tally, duel
from cluster.playing.results import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESAMPLES = 400
ELO_FOR_TENFOLD_ODDS = 400


def _ratings(wins: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Elo and score from [agent, opponent, deal]. In a round robin, least squares gives each its mean lead."""
    rates = (wins @ weights + 0.5) / (weights.sum() + 1)  # half a deal each way keeps a clean sweep finite
    leads = ELO_FOR_TENFOLD_ODDS * np.log10(rates / (1 - rates)), scores @ weights / weights.sum()
    return np.mean(leads, axis=2)


def climb(
    game: Game,
    rules: Rules,
    names: Sequence[str],
    agents: Sequence[Agent],
    deals: int,
    seed: int,
    threads: int = 1,
    tally: Tally | None = None,
) -> dict[str, Any]:
    """Ratings average 0 and come best first. Their intervals are 95%, from resampling the deals."""
    shape, pairs = (len(agents), len(agents), deals), []
    wins, scores = np.full(shape, 0.5), np.zeros(shape)
    for first, second in combinations(range(len(agents)), 2):
        result = duel(game, rules, agents[first], agents[second], deals, seed, threads=threads, tally=tally)
        wins[first, second], wins[second, first] = result.wins_by_deal, 1 - result.wins_by_deal
        scores[first, second], scores[second, first] = result.score_by_deal, -result.score_by_deal
        pairs.append({"agent": names[first], "opponent": names[second], **figures(result.win_rate, result.score)})
    rng = np.random.default_rng(seed)
    resampled = [
        _ratings(wins, scores, np.bincount(rng.integers(deals, size=deals), minlength=deals)) for _ in range(RESAMPLES)
    ]
    (elo, score), bounds = _ratings(wins, scores, np.ones(deals)), np.percentile(resampled, [2.5, 97.5], axis=0)
    ratings = [
        {
            "agent": names[place],
            "elo": elo[place],
            "elo_interval": bounds[:, 0, place].tolist(),
            "score": score[place],
            "score_interval": bounds[:, 1, place].tolist(),
        }
        for place in np.argsort(-score, kind="stable")
    ]
    return {"deals": deals, "ratings": ratings, "pairs": pairs}


def ladder_plot(ratings: Sequence[dict[str, Any]]) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + 0.35 * len(ratings)), layout="constrained")
    panels, places = figure.subplots(1, 2, sharey=True), range(len(ratings))
    for axes, key, label in zip(panels, ("score", "elo"), ("Score against the field", "Elo"), strict=True):
        axes.hlines(places, *np.transpose([rating[f"{key}_interval"] for rating in ratings]))
        axes.plot([rating[key] for rating in ratings], places, "o", markersize=4)
        axes.set_xlabel(f"{label}, with its 95% interval")
        axes.grid(alpha=0.3)
    panels[0].set_yticks(places, [rating["agent"][-40:] for rating in ratings], parse_math=False)
    panels[0].set_ylim(len(ratings) - 0.5, -0.5)
    return figure
