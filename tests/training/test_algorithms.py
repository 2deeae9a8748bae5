"""The learning algorithms, and the published recipe."""

from pathlib import Path

import numpy as np
import pytest
import torch

import cluster
from cluster import ModelInput, load_agent
from cluster.agents.algorithms import ALGORITHMS
from cluster.agents.algorithms.legal_actions import LegalActions
from cluster.agents.algorithms.returns import compute_lambda_returns
from cluster.agents.model_factory import build_model
from cluster.config.reading import read_target, validate
from cluster.games import load_game
from cluster.playing.duel import duel
from doudizhu_env.layouts import MOVE, PLAY
from doudizhu_env.plays import BOMB, ROCKET

RECIPE = str(Path(__file__).parents[2] / "experiments/guandan-lstm.toml")


def test_recipe_has_published_shapes():
    weights = build_model(load_game("guandan"), validate(read_target(RECIPE)).shape).state_dict()
    published = {
        "hand.first.weight": (256, 216),
        "hand.second.weight": (128, 256),
        "hand.level.weight": (13, 16),
        "history.lstm.weight_ih_l0": (4 * 256, 128),
        "history.lstm.weight_hh_l1": (4 * 256, 256),
        "teammate.weight": (64, 128),
        "entry.weight": (512, 128 + 256 + 64 + 16),
        "advantage.output.weight": (501, 512),
    }
    assert {name: weights[name].shape for name in published} == published


def test_recipe_trains_and_plays(shangyou, tmp_path):
    options = "--serial", "--deals=100", f"--run-dir={tmp_path}", "--set=fitness_games=12", "--set=history_width=16"
    assert shangyou("train", RECIPE, *options).status == 0
    assert shangyou("eval", "guandan", tmp_path, "greedy", "--deals", 2).status == 0
    assert "too many plays" in shangyou("train", "doudizhu", "--set", "network=flat").err


@pytest.mark.parametrize("trace", [0.0, 0.7, 1.0])
def test_lambda_returns_match_plain_recursion(trace):
    rng, length, row_count = np.random.default_rng(0), 13, 65
    seats, stakes = rng.integers(3, size=row_count), rng.choice([2.0, 4.0, 12.0], row_count)
    is_bootstrap = np.arange(row_count) % length == length - 1
    decisions = (rng.random(row_count) < 0.1) * ~is_bootstrap * 30
    scores, values = rng.normal(size=(row_count, 3)), rng.normal(size=(row_count, 3, 2))
    traces = np.where(rng.random(row_count) < 0.2, 1, trace)

    def get_value(row, seat):
        return values[row, (seat - seats[row]) % 3] * (stakes[row], 1)

    def compute_return(row, seat):
        if decisions[row]:
            return np.array([scores[row, seat], np.sign(scores[row, seat])])
        if is_bootstrap[row]:
            return get_value(row, seat)
        return (1 - traces[row + 1]) * get_value(row + 1, seat) + traces[row + 1] * compute_return(row + 1, seat)

    columns = {"seat": seats, "stake": stakes, "is_bootstrap": is_bootstrap, "decisions": decisions, "scores": scores}
    sequences = {name: torch.tensor(column) for name, column in columns.items()}
    actual = compute_lambda_returns(torch.tensor(values), sequences, torch.tensor(traces), length)
    for row, offset in np.ndindex(row_count, 3):
        expected = compute_return(row, (seats[row] + offset) % 3) / (stakes[row], 1)
        np.testing.assert_allclose(actual[row, offset], expected, atol=1e-9)


def test_return_without_critic_is_outcome(training_setup, loss_arguments):
    _, _, batch = loss_arguments(training_setup(critic=False, rules="cardplay"), 500)
    terminal_rows = batch["decisions"].nonzero()[:, 0]
    ends = terminal_rows[torch.searchsorted(terminal_rows, torch.arange(len(batch["seat"])))]
    scores = batch["scores"][ends, batch["seat"].long()]
    torch.testing.assert_close(batch["return"][:, 0], torch.stack((scores / batch["stake"], scores.sign()), 1))


def test_action_indices_stay_in_range():
    candidates = LegalActions(torch.tensor([3, 2, 2]), 7)
    assert candidates.best(torch.tensor([1, 5, 5, -2, -3, np.nan, np.nan])).tolist() == [1, 0, 1]
    assert candidates.any(torch.tensor([0.34, 0.49, 0.999])).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("changes", "shares"),
    [({"epsilon": 0.3}, [0.1, 0.8, 0.1]), ({"update": "policy_gradient"}, [0.2, 0.5, 0.3])],
    ids=["dmc", "policy_gradient"],
)
def test_exploration_has_expected_distribution(tiny_settings, changes, shares):
    settings, choices = tiny_settings(**changes), 20_000
    candidates, logits = LegalActions(torch.full([choices], 3), 3 * choices), torch.tensor([0.2, 0.5, 0.3]).log() + 7
    is_opening, generator = torch.zeros(choices, dtype=torch.bool), torch.Generator().manual_seed(0)
    notes = ALGORITHMS[settings.update](settings).explore(logits.repeat(choices), candidates, is_opening, generator)
    np.testing.assert_allclose(notes["pick"].bincount() / choices, shares, atol=0.012)
    if "log_probability" in notes:
        torch.testing.assert_close(notes["log_probability"].exp(), torch.tensor(shares)[notes["pick"]])


def list_policies(setup, batch):
    """Return each sample's distribution, from a separate forward pass."""
    pairs = zip(batch["state"], batch["candidates"].split(batch["options"].tolist()), strict=True)
    inputs = (ModelInput(state.expand(len(actions), -1).contiguous(), actions) for state, actions in pairs)
    return [torch.distributions.Categorical(logits=setup.learner.model(each).action_outputs[:, 0]) for each in inputs]


@pytest.mark.parametrize("baseline", [False, True])
def test_policy_loss_is_minus_advantage_times_log_probability(training_setup, loss_arguments, baseline):
    setup = training_setup(update="policy_gradient", critic=False, reward="win", baseline=baseline, tables=32)
    algorithm, outputs, batch = loss_arguments(setup, 100)
    batch["log_probability"] += torch.linspace(-1, 1, len(batch["pick"]))  # as if other weights had played
    policies = list_policies(setup, batch)
    log_probability = torch.stack(
        [policy.log_prob(index) for policy, index in zip(policies, batch["pick"], strict=True)]
    )
    importance = (log_probability - batch["log_probability"]).exp().clamp(max=1)
    advantage = batch["return"][:, 0, 1] - baseline * outputs.values[:, 1]
    actual = algorithm.compute_loss(outputs, batch)
    torch.testing.assert_close(actual["policy"], -(importance * advantage * log_probability).mean())
    torch.testing.assert_close(actual["entropy"], torch.stack([policy.entropy() for policy in policies]).mean())


def test_ppo_loss_is_clipped_and_uses_largest_advantages(training_setup, loss_arguments):
    setup = training_setup(update="ppo", tables=32, segment=20)
    algorithm, outputs, batch = loss_arguments(setup, 200)
    batch["log_probability"] += torch.linspace(-1, 1, len(batch["pick"]))  # as if other weights had played
    kept, policies, terms = (
        batch["advantage"][:, 0].abs().argsort(descending=True)[:50],
        list_policies(setup, batch),
        [],
    )
    advantages = batch["advantage"][kept, 0]
    for index, advantage in zip(kept, advantages / advantages.square().mean().sqrt(), strict=True):
        ratio = (policies[index].log_prob(batch["pick"][index]) - batch["log_probability"][index]).exp()
        terms.append(-min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage))
    actual = algorithm.compute_loss(outputs, batch)["policy"]
    torch.testing.assert_close(actual, torch.stack(terms).mean(), atol=1e-4, rtol=1e-4)


def test_ppo_learns(train_tiny):
    run = train_tiny(update="ppo", rules="cardplay", deals=6000, learning_rate=0.01)
    assert cluster.duel("doudizhu", run.path, "greedy", 500, "cardplay")["win_rate"] > 0.53


def test_policy_gradient_learns(train_tiny):
    game = load_game("doudizhu")
    run = train_tiny(update="policy_gradient", rules="cardplay", reward="win", deals=6000, learning_rate=0.01)
    result = duel(
        game, game.rules("cardplay"), load_agent(game.name, run.path), load_agent(game.name, "greedy"), 500, 0
    )
    assert result.win_rate.clearly_above(0.5)


def test_bomb_bonus_raises_only_advantage_of_critical_bombs(training_setup, loss_arguments):
    setups = (training_setup(bomb_bonus=bonus, epsilon=1, tables=512) for bonus in (0.5, 0))
    with_bonus, without = (
        {name: column.numpy() for name, column in loss_arguments(setup, setup.batch.sample_count)[2].items()}
        for setup in setups
    )
    raised = with_bonus["advantage"] - without["advantage"]
    is_raised = raised.any(axis=1)
    assert 0 < is_raised.mean() < 0.02 and (with_bonus["return"] == without["return"]).all()
    np.testing.assert_allclose(raised[is_raised], 0.5, atol=1e-6)
    kinds = with_bonus["move"][is_raised, 1] >> (MOVE.play.shift + PLAY.kind.shift)
    assert set(kinds & (1 << PLAY.kind.width) - 1) <= {1 << BOMB, 1 << ROCKET}
