"""An MLflow run's description and artifacts: a fitness plot and a sample deal."""

import numpy as np
from matplotlib.figure import Figure
from mlflow import MlflowClient

from cardkit.tables import Tables
from cluster.agents.algorithms import ALGORITHMS
from cluster.games import load_game
from cluster.storage.journal import Entry
from cluster.storage.run import Run
from cluster.training.curves import plot_fitness


def describe_run(run: Run) -> str:
    settings = run.settings
    algorithm = ALGORITHMS[settings.update].title if settings.update in ALGORITHMS else f"`{settings.update}`"
    if settings.critic:
        algorithm += " with an all-seeing critic"
    return (
        f"**{settings.game.capitalize()}** under `{settings.preset}` rules, learned from self-play by {algorithm},"
        f" playing for the {settings.reward}.\n\n"
        "The step of every metric is the number of deals learned from. `fitness/score` is the mean score on fixed"
        " deals against the `yardstick`, from every side; 0 is level. Each fitness checkpoint is a logged"
        " model. The artifacts hold `fitness.png`, and `sample_deal.txt` as the best checkpoint played it."
    )


def log_artifacts(client: MlflowClient, run: Run, run_id: str, evaluations: list[Entry]) -> None:
    client.log_figure(run_id, _build_fitness_figure(evaluations, run.settings.yardstick), "fitness.png")
    client.log_text(run_id, _render_sample_deal(run), "sample_deal.txt")


def _build_fitness_figure(evaluations: list[Entry], yardstick: str) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    score_axes, win_rate_axes = figure.subplots(1, 2)
    plot_fitness(score_axes, evaluations, "yardstick", "score", f"against {yardstick}")
    for bot in ("greedy", "planner"):
        plot_fitness(win_rate_axes, evaluations, bot, "win_rate", f"against {bot}")
    return figure


def _render_sample_deal(run: Run) -> str:
    from cluster.agents.neural import NeuralAgent

    game, agent = load_game(run.settings.game), NeuralAgent.of(run.best_agent())
    tables = Tables.dealt(game, game.draw(game.rules(run.settings.rules), 1, np.random.default_rng(1)))
    table, all_seats = tables.state[0], range(game.seats)
    lines = [game.notation.render(table, all_seats), "", "seat  chance to win  move"]
    while len(choices := tables.advance(skip_forced=False)):
        assessment = agent.assess(choices)
        action_indices = choices.best(assessment.preference)
        play = game.notation.spell(choices.moves[action_indices[0]])
        win_probability = assessment.chance_to_win[action_indices[0]]
        lines.append(f"{table.turn:>4}  {win_probability:>13.0%}  {play.type} {play.cards or play.rank}")
        choices.play(action_indices)
    return "\n".join([*lines, "", game.notation.render(table, all_seats), ""])
