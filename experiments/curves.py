"""Learning curves from the runs' fitness checkpoints."""

from pathlib import Path

import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from cluster.storage.run import Run
from cluster.training.curves import plot_fitness

PUBLISHED = {1e6: 0.48, 5e6: 0.58, 15e6: 0.65, 30e6: 0.72}  # the LSTM recipe's, against its greedy bot


def draw(axes: Axes, run: Run, bot: str) -> None:
    tests = [test for test in run.journal.of_kind("fitness") if test["deals"]]
    plot_fitness(axes, tests, bot, "score" if bot == "yardstick" else "win_rate", run.path.name)
    axes.set(title=f"{run.settings.game.title()} against {bot}", xscale="log")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())


def main(run_dirs: list[Path], plot: Path = Path("curves.png"), bot: str = "planner", published: bool = False) -> None:
    """A panel for each game. `--published` adds the LSTM recipe's own curve to Guandan's."""
    runs, figure = [Run.open(run_dir) for run_dir in run_dirs], Figure(figsize=(9, 3.2), layout="constrained")
    games = list(dict.fromkeys(run.settings.game for run in runs))
    panels = dict(zip(games, figure.subplots(1, len(games), squeeze=False)[0], strict=True))
    for run in runs:
        draw(panels[run.settings.game], run, bot)
    if published:
        panels["guandan"].plot(list(PUBLISHED), list(PUBLISHED.values()), "k.:", label="published, against another bot")
    for axes in panels.values():
        axes.legend(loc="lower right")
    figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    typer.run(main)
