"""The games as RLlib multi-agent environments, laid out as RLlib's stock action-masking module expects."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.tune.registry import register_env

from cluster.adapters.pettingzoo import CardEnv
from cluster.games import GAMES

_SOURCES = {"observations": "observation", "action_mask": "action_mask"}


def register() -> None:
    """Register `shangyou_guandan` and `shangyou_doudizhu`. Their `env_config` may give `rules`."""
    for game in GAMES:
        register_env(f"shangyou_{game}", partial(CardGame, game))


class CardGame(MultiAgentEnv):
    """Only the seat on turn gets an observation, until the end of the deal brings every seat its score."""

    def __init__(self, game: str, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._deal = deal = CardEnv(game, **(config or {}))
        self.agents = self.possible_agents = list(deal.possible_agents)
        self.action_spaces = dict(deal.action_spaces)
        self.observation_spaces = {
            agent: spaces.Dict(
                {key: spaces.Box(0, 1, seen[source].shape, np.float32) for key, source in _SOURCES.items()}
            )
            for agent, seen in deal.observation_spaces.items()
        }

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        self._deal.reset(seed)
        return self._observe([self._deal.agent_selection]), {}

    def step(self, action_dict: dict) -> tuple:
        deal = self._deal
        deal.step(action_dict[deal.agent_selection])
        if all(deal.terminations.values()):
            return self._observe(deal.agents), deal.rewards, {**deal.terminations, "__all__": True}, {}, {}
        return self._observe([deal.agent_selection]), {deal.agent_selection: 0.0}, {"__all__": False}, {}, {}

    def _observe(self, agents: list[str]) -> dict:
        seen = {agent: self._deal.observe(agent) for agent in agents}
        return {
            agent: {key: seen[agent][source].astype(np.float32) for key, source in _SOURCES.items()} for agent in agents
        }
