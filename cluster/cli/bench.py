"""The command `bench`."""

import json
from enum import StrEnum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cardkit.errors import InputError
from cluster.cli.options import Json
from cluster.cli.progress import progress

if TYPE_CHECKING:
    from cluster.bench.timing import Figure


class Part(StrEnum):
    ENGINES = "engines"
    SELF_PLAY = "self-play"
    TRAINING = "training"
    WAITS = "waits"


def bench(
    only: Annotated[list[Part] | None, Option(help="May be repeated [default: all four]")] = None,
    seconds: Annotated[float, Option(min=0.01, max=600, help="For each rate; DouZero trains 30 times as long")] = 2,
    deals: Annotated[int, Option(min=1000, help="For each of our two training runs")] = 150_000,
    as_json: Json = False,
) -> None:
    """Time the engines and training beside their peers, and what users wait for. It takes about ten minutes."""
    parts = [part for part in Part if part in (only or Part)]
    if {Part.ENGINES, Part.TRAINING} & set(parts) and not all(map(find_spec, ("douzero", "pyspiel"))):
        raise InputError("the peers are not installed: pip install '.[peers]' in Shangyou's folder")
    from cluster.runtime.threads import use_threads

    use_threads(1)
    from cardkit.jit import CORES
    from cluster.bench import engines, self_play, training, waits

    timings = {
        Part.ENGINES: engines.time_engines(seconds),
        Part.SELF_PLAY: self_play.time_self_play(),
        Part.TRAINING: training.time_training(deals, 30 * seconds),
        Part.WAITS: waits.time_waits(seconds),
    }
    figures = []
    with progress("parts", len(parts)) as tally:
        for part in parts:
            for figure in timings[part]:
                figures.append(figure._asdict() | {"ratio": figure.ratio})
                if not as_json:
                    print(_describe(figure), flush=True)
            tally(1)
    if as_json:
        print(json.dumps({"cores": CORES, "figures": figures}))


def _describe(figure: "Figure") -> str:
    value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    beside = f"{figure.ratio:.3g} times {figure.peer} ({figure.peer_value:,.0f})" if figure.ratio else ""
    return f"{figure.name:<42}{value:>12} {figure.unit:<13}{beside}".rstrip()
