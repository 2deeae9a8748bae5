"""Drawing fitness as training goes on."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from cluster.storage.journal import Entry


def plot_fitness(axes: Axes, tests: Sequence[Entry], opponent: str, figure: str, label: str, **style: str) -> None:
    """Plot `figure`, score or win_rate, for the `tests` that have a result against `opponent`."""
    tests = [test for test in tests if opponent in test["against"]]
    means, errors = ([test["against"][opponent][key] for test in tests] for key in (figure, f"{figure}_se"))
    label = label.replace("$", r"\$")  # matplotlib would read it as mathematics
    axes.errorbar([test["deals"] for test in tests], means, errors, marker=".", capsize=2, label=label, **style)  # type: ignore[arg-type]
    axes.set(xlabel="Deals learned from", ylabel=f"{'Score' if figure == 'score' else 'Deals won'}, ± 1 standard error")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if figure == "win_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(True, alpha=0.3)
    axes.legend(loc="lower right")
