"""The arguments of a rollout. The driver builds them, and does not import torch."""

from typing import NamedTuple

from cluster.training.batch_sizing import RolloutSize
from cluster.training.opponent_pool import EMPTY_POOL, OpponentPool


class RolloutConfig(NamedTuple):
    size: RolloutSize
    seed_stream: tuple[int, ...] = (0,)  # two rollouts of a run with the same one would play the same deals
    opponent_pool: OpponentPool = EMPTY_POOL
