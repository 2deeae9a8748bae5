"""What a choice of self-play costs the host. Trained agents keep hands that are far harder to plan than random ones."""

from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from cardkit.game import Game
from cardkit.tables import Tables
from cluster.agents.loading import load_agent
from cluster.agents.models.torch_utils import CPU
from cluster.bench.timing import Figure
from cluster.config.reading import validate
from cluster.config.settings import TrainingConfig
from cluster.games import GAMES, load_game
from cluster.training.batch_sizing import GPU_GROUP_TABLES, RolloutSize
from cluster.training.rollout_config import RolloutConfig
from cluster.training.selfplay.rollout import Rollout
from cluster.training.timing import StageTimer

DEALS = 1000
TABLES = (256, 1024, 4096, 16384)


def _trained_play(game: Game) -> Callable[[], dict[str, float]]:
    """Gives a function that plays the deals of `pretrained` again, for the seconds that a choice takes by stage."""
    agent, starts = load_agent(game.name, "pretrained"), game.draw(game.rules(), DEALS, np.random.default_rng(0))
    tables, script = Tables.dealt(game, starts), []
    while len(choices := tables.advance()):
        script.append(agent.choose(choices))
        choices.play(script[-1])

    def play_again() -> dict[str, float]:
        tables.begin(tables.rows, starts)
        timer = StageTimer()
        for picks in script:
            with timer("rules"):
                choices = tables.advance()
            with timer("features"):
                choices.observe()
                choices.reveal()
            with timer("rules"):
                choices.play(picks)
        return {stage: seconds / sum(map(len, script)) for stage, seconds in timer.drain_seconds().items()}

    return play_again


def _start_rollout(settings: TrainingConfig, table_count: int) -> Rollout:
    """Return a rollout that is past its first batch."""
    rollout = Rollout(settings, RolloutConfig(RolloutSize(1, table_count, 1)), CPU)
    rollout.collect_batch()
    return rollout


def _measure_packing_seconds(name: str) -> float:
    """Return the seconds for a sample outside the engine and the model, from its features to its batch."""
    rollout = _start_rollout(validate({"game": name, "width": 16, "move_width": 16}), GPU_GROUP_TABLES)
    rollout.drain_metrics()
    sample_count = rollout.collect_batch().sample_count
    return rollout.drain_metrics().seconds["packing"] / sample_count


def _measure_sample_rate(name: str, table_count: int) -> float:
    rollout = _start_rollout(validate({"game": name, "segment": max(1, 2**16 // table_count)}), table_count)
    start_time = perf_counter()
    return rollout.collect_batch().sample_count / (perf_counter() - start_time)


def time_self_play() -> Iterator[Figure]:
    for name in GAMES:
        play_again = _trained_play(load_game(name))
        rounds = [play_again() for _ in range(5)]
        for stage in ("features", "rules"):
            seconds = float(np.median([found[stage] for found in rounds]))
            yield Figure(f"{name} {stage} in trained play", 1e6 * seconds, "µs a choice")
        yield Figure(f"{name} other host work", 1e6 * _measure_packing_seconds(name), "µs a choice")
        for tables in TABLES:
            yield Figure(f"{name} self-play on {tables:,} tables", _measure_sample_rate(name, tables), "choices/s")
