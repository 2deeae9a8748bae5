"""Fitness tests: fixed deals against the rule bots and the yardstick, and the matches that select a run's best."""

from time import perf_counter

import torch

from cluster.agents.base import RuleAgent
from cluster.agents.models.torch_utils import CPU
from cluster.agents.neural import NeuralAgent
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from cluster.playing.duel import duel, games_per_deal
from cluster.playing.results import Estimate, Result, figures
from cluster.storage.checkpoint import Checkpoint
from cluster.training.evaluation_types import EvaluationRequest, EvaluationResult

EVALUATION_SEED = 1 << 40  # one that no user would give to `eval`, so that its deals stay unseen


def play_head_to_head(challenger: Checkpoint, incumbent: Checkpoint, games: int, device: torch.device = CPU) -> Result:
    """Return the result of `games` games. The deals depend on `challenger`, so no incumbent is selected for them."""
    metadata, game = challenger.about, load_game(challenger.about.game)
    rules, seed = game.rules(metadata.rules), EVALUATION_SEED + 1 + metadata.counters.deals
    agent, opponent = (NeuralAgent.of(checkpoint, device=device) for checkpoint in (challenger, incumbent))
    return duel(game, rules, agent, opponent, games // games_per_deal(game, rules), seed)


def compare_margins(
    over_incumbent: Estimate, over_start: Estimate | None, incumbent_is_start: bool
) -> tuple[bool, bool]:
    """Return whether a checkpoint with these margins is the best, and whether it becomes the incumbent.

    Later weights are usually better by less than the noise, so any lead makes them the best. The incumbent changes only
    with a significant lead, so small losses cannot accumulate. Replacing a starting agent needs one too.
    """
    if over_start and over_start.mean < 0:
        return False, False
    is_proven = over_incumbent.clearly_above(0)
    return is_proven or (over_incumbent.mean >= 0 and not incumbent_is_start), is_proven


def evaluate_checkpoint(
    settings: TrainingConfig, request: EvaluationRequest, device: torch.device = CPU
) -> EvaluationResult:
    """Play `request.agent` against each opponent of a fitness test."""
    start_time, game, agent = perf_counter(), load_game(settings.game), NeuralAgent.of(request.agent, device=device)
    rules, games = game.rules(settings.rules), settings.fitness_games
    deals = games // games_per_deal(game, rules)
    results = {bot: duel(game, rules, agent, RuleAgent(bot), deals, EVALUATION_SEED) for bot in ("greedy", "planner")}
    yardstick = request.opponent_pool.load_agent(game.name, settings.yardstick, device)
    results["yardstick"] = duel(game, rules, agent, yardstick, deals, EVALUATION_SEED)
    is_best = is_proven = True
    if request.incumbent:
        results["best"] = play_head_to_head(request.agent, request.incumbent, games, device)
        incumbent_is_start = not request.incumbent.about.counters.deals
        if request.start:
            results["start"] = (
                results["best"]
                if incumbent_is_start
                else play_head_to_head(request.agent, request.start, games, device)
            )
        margins = {name: result.margin(settings.reward) for name, result in results.items()}
        is_best, is_proven = compare_margins(margins["best"], margins.get("start"), incumbent_is_start)
    against = {name: figures(result.win_rate, result.score) for name, result in results.items()}
    return EvaluationResult(against, is_best, is_proven, perf_counter() - start_time)
