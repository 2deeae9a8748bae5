"""Either game as a PettingZoo AEC environment. An episode is one deal, and its rewards are the scores."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from cardkit.errors import InputError
from cardkit.game import OVER, Play
from cardkit.tables import Tables
from cluster.agents.base import Agent
from cluster.games import load_game

RENDER_MODES = ["ansi", "human"]


def env(game: str, **options: Any) -> AECEnv:
    """The options are `rules` and `render_mode`."""
    return OrderEnforcingWrapper(CardEnv(game, **options))


class CardEnv(AECEnv):
    def __init__(self, game: str, rules: str | None = None, render_mode: str | None = None) -> None:
        super().__init__()
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode is {' or '.join(RENDER_MODES)}, not {render_mode!r}")
        self._game, self.render_mode = load_game(game), render_mode
        self._rules, self._rng = self._game.rules(rules), np.random.default_rng()
        self._actions = self._game.action_count(self._rules)
        self.tables = Tables(self._game, 1)
        self._table = self.tables.state[0]
        self.metadata = {
            "name": f"{game}_v{self._game.features.version}",
            "render_modes": RENDER_MODES,
            "is_parallelizable": False,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(self._game.seats)]
        self.action_spaces: dict[Any, spaces.Space] = {
            agent: spaces.Discrete(self._actions) for agent in self.possible_agents
        }
        sizes = {"observation": 64 * self._game.features.words.state, "action_mask": self._actions}
        self.observation_spaces = {
            agent: spaces.Dict({key: spaces.Box(0, 1, (size,), np.int8) for key, size in sizes.items()})
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.tables.begin(self.tables.rows, self._game.draw(self._rules, 1, self._rng))
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = (
            dict.fromkeys(self.agents, 0.0),
            dict.fromkeys(self.agents, 0.0),
        )
        self.terminations, self.truncations = (
            dict.fromkeys(self.agents, False),
            dict.fromkeys(self.agents, False),
        )
        self.infos: dict[str, dict] = {agent: {} for agent in self.agents}
        self._begin_turn()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        turn, self._table.turn = self._table.turn, self.possible_agents.index(agent)
        state, _ = self.tables.offer(self.choices.moves[:0]).observe()
        mask = np.zeros(self._actions, np.int8)
        mask[self._ids] = self._table.turn == turn
        self._table.turn = turn
        return {
            "observation": np.unpackbits(state.view(np.uint8), bitorder="little").view(np.int8),
            "action_mask": mask,
        }

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if not len(pick := np.flatnonzero(self._ids == action)):
            raise InputError(f"action {action} is masked out for {self.agent_selection}")
        self.choices.play(pick)
        if self._table.phase == OVER:
            self.rewards = dict(zip(self.agents, self._table.scores.tolist(), strict=True))
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        self._begin_turn()
        if self.render_mode == "human":
            self.render()

    def legal_moves(self) -> dict[int, Play]:
        """What each unmasked action plays now."""
        return dict(zip(self._ids.tolist(), map(self._game.notation.spell, self.choices.moves), strict=True))

    def action_of(self, agent: Agent) -> int:
        """What one of our agents would do for the seat on turn."""
        return int(self._ids[agent.choose(self.choices)[0]])

    def render(self) -> str | None:
        """The table as the seat on turn sees it."""
        text = self._game.notation.render(self._table, [self._table.turn])
        if self.render_mode != "human":
            return text
        print(text, end="\n\n")
        return None

    def close(self) -> None:
        """There is nothing to release, but PettingZoo asks for this of any environment that renders."""

    def _begin_turn(self) -> None:
        self.choices = self.tables.advance(skip_forced=False)
        self._ids = self._game.action_ids(self._table, self.choices.moves)
        self.agent_selection = self.possible_agents[self._table.turn]
