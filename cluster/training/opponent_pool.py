"""The other agents of a run. The driver reads their weights and sends them to the actors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cluster.agents.base import Agent
from cluster.agents.loading import find_checkpoint, is_trained, load_agent, split_options, with_options
from cluster.config.opponents import PAST, read_opponents
from cluster.config.plugins import is_plugin
from cluster.config.settings import TrainingConfig
from cluster.storage.checkpoint import Checkpoint
from cluster.storage.run import Run

if TYPE_CHECKING:
    import torch

PAST_AGENT_COUNT = 4


class OpponentPool(NamedTuple):
    weights: Mapping[str, Checkpoint] = {}  # by name
    past: Sequence[Checkpoint] = ()

    def load_agent(self, game: str, name: str, device: "torch.device", seed: int = 0) -> Agent:
        """Return the agent `name`, from the pool's weights if it has them."""
        from cluster.agents.neural import NeuralAgent

        if name not in self.weights:
            return load_agent(game, name, seed)
        return with_options(NeuralAgent.of(self.weights[name], device), split_options(name)[1], seed)

    def add_past_agents(self, run: Run) -> "OpponentPool":
        """Return the pool with fitness checkpoints of `run`, if its `opponents` include `past`."""
        is_enabled = any(opponent.agent == PAST for opponent in read_opponents(run.settings.opponents))
        return self._replace(past=run.past_agents(PAST_AGENT_COUNT)) if is_enabled else self


EMPTY_POOL = OpponentPool()


def load_opponent_pool(settings: TrainingConfig) -> OpponentPool:
    """Return the current weights of the agents that `settings` names. The shipped ones are on every node already."""
    weights = {}
    for name in settings.other_agents:
        if is_trained(settings.game, name) and (source := split_options(name)[0]) != "pretrained":
            weights[name] = find_checkpoint(settings.game, source).agent_only()
    return OpponentPool(weights)


def list_plugins(settings: TrainingConfig, opponent_pool: OpponentPool) -> list[str]:
    """Return the plug-ins that the run and its opponents need."""
    shapes = [checkpoint.about.shape for checkpoint in opponent_pool.weights.values()]
    return [*settings.plugins, *(name for shape in shapes for name in (shape.network, shape.update) if is_plugin(name))]
