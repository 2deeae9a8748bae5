import json
import sys
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from cardkit.errors import InputError
from cluster import load_agent
from cluster.adapters.pettingzoo import env
from experiments.processes import Program


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice against dict observations, which a mask needs
def test_pettingzoos_own_checks(game):
    for rules in game.presets:
        api_test(env(game.name, rules=rules), num_cycles=300)
        seed_test(lambda rules=rules: env(game.name, rules=rules), num_cycles=100)


def test_the_mask_is_the_candidates_and_the_rewards_are_the_scores(game):
    table, planner, rewards = env(game.name, render_mode="ansi"), load_agent(game.name, "planner"), {}
    table.reset(seed=3)
    assert table.render().count(" cards") == game.seats - 1
    for agent in table.agent_iter():
        observation, rewards[agent], over, _, _ = table.last()
        assert np.flatnonzero(observation["action_mask"]).tolist() == sorted(table.unwrapped.legal_moves())
        assert not any(table.observe(other)["action_mask"].any() for other in table.agents if other != agent)
        table.step(None if over else table.unwrapped.action_of(planner))
    assert [rewards[agent] for agent in sorted(rewards)] == table.unwrapped.tables.state[0].scores.tolist() and any(
        rewards.values()
    )


def test_a_masked_action_is_refused(game):
    table = env(game.name)
    table.reset(seed=0)
    with pytest.raises(InputError, match="masked out"):
        table.step(int(table.last()[0]["action_mask"].argmin()))


@pytest.mark.services
def test_rllib_finds_the_games_and_its_stock_ppo_updates_on_them(tmp_path):
    script = "-m", "experiments.rllib_ppo", "guandan", "--minutes", 0.001, "--deals", 4, "--runners", 0, "--batch", 512
    with Program(tmp_path / "log", sys.executable, *script, cwd=Path(__file__).parents[2]) as program:
        assert program.finish() == 0
    found = json.loads(program.output.splitlines()[-1])
    assert found["decisions"] >= 512 and found["weights_moved_by"] > 0
