"""The messages between the run controller and the evaluator. They do not import torch."""

from typing import NamedTuple

from cluster.storage.checkpoint import Checkpoint
from cluster.training.opponent_pool import EMPTY_POOL, OpponentPool


class EvaluationRequest(NamedTuple):
    agent: Checkpoint
    incumbent: Checkpoint | None  # the last checkpoint that won by more than the noise
    start: Checkpoint | None  # the agent that the run started from
    opponent_pool: OpponentPool = EMPTY_POOL


class EvaluationResult(NamedTuple):
    against: dict[str, dict[str, float]]  # by opponent: win_rate, score and their standard errors
    is_best: bool
    is_proven: bool  # it becomes the incumbent
    seconds: float
