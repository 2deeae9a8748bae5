"""Teach a trained Doudizhu agent to call, rob and double, and change nothing else.

It trains only the weights that read those decisions' own inputs, which are zero in card play and under other rules.
An answer is worth what the agent's own critic makes of the first lead that it comes to, so no card is played.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor

from cardkit.game import OVER, PLAYING
from cardkit.layouts import WORD
from cardkit.tables import Choices, Tables
from cluster.agents.loading import find_checkpoint
from cluster.agents.models.network import Network
from cluster.agents.models.torch_utils import CPU, create_autocast_context, relu, select_dtype, unpack_bits
from cluster.agents.neural import NeuralAgent
from cluster.config.settings import SCORE, WIN
from cluster.storage.checkpoint import Checkpoint, write_checkpoint
from doudizhu_env.features import EARLIER_WORDS
from doudizhu_env.game import GAME

APP_WORD = EARLIER_WORDS[0].state
DEALS, EXPLORING, VALUE_WEIGHT = 96, 0.15, 0.2


def _opening(tables: Tables) -> Choices:
    choices = tables.advance(skip_forced=False)
    return choices.where(choices.field("phase") > PLAYING)


def _worth_of_each(agent: NeuralAgent, choices: Choices) -> np.ndarray:
    """[choice, answer, output], for the seat on turn and in its stakes."""
    tables = Tables.copying(GAME, choices.tables.state[choices.rows], 2)
    seats, stakes = tables.state["turn"].copy(), tables.state["stake"].copy()
    tables.play(tables.rows, choices.moves)
    while len(rest := _opening(tables)):
        rest.play(agent.choose(rest))
    worth, leads = np.zeros((len(seats), 2), np.float32), tables.advance(skip_forced=False)
    if (tables.state["phase"] != OVER).any():
        state, own = tables.state[leads.rows], seats[leads.rows]
        values = agent.choose_with_critic_values(leads)[1][np.arange(len(leads)), (own - state["turn"]) % GAME.seats]
        worth[leads.rows, WIN] = values[:, WIN]
        worth[leads.rows, SCORE] = values[:, SCORE] * state["stake"] * _share(state, own) / stakes[leads.rows]
    return worth.reshape(-1, 2, 2)


def _share(state: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """The critic takes each peasant to have half of the landlord's stake. With doubling it may have more or less."""
    weights = 2.0 ** state["doubles"] * (np.arange(GAME.seats) != state["landlord"][:, None])
    return np.where(seats == state["landlord"], 1, 2 * weights[np.arange(len(seats)), seats] / weights.sum(axis=1))


def _loss(network: Network, columns: Tensor, states: Tensor, moves: Tensor, worth: Tensor) -> Tensor:
    with create_autocast_context(select_dtype("auto", CPU), CPU):
        bits = unpack_bits(states, torch.float32)
        own = bits[:, WORD * APP_WORD :] @ (columns - network.entry.weight[:, WORD * APP_WORD :]).T
        trunk = relu(network.entry(bits) + own)
        for layer in network.layers:
            trunk = trunk + relu(layer(trunk))
        advantages = network.advantage(trunk, moves, torch.arange(len(states)).repeat_interleave(2)).view(-1, 2, 2)
        errors = network.value(trunk).float()[:, None] + advantages - worth
    gaps = errors[:, 1] - errors[:, 0]
    return (gaps.square() + VALUE_WEIGHT * errors.mean(dim=1).square()).mean()


def main(out: Path, agent: str = "pretrained", steps: int = 600) -> None:
    checkpoint, rng = find_checkpoint(GAME.name, agent), np.random.default_rng(0)
    player = NeuralAgent.of(checkpoint)
    network = player.model
    assert isinstance(network, Network)
    columns = network.entry.weight[:, WORD * APP_WORD :].clone().requires_grad_()
    optimiser = torch.optim.Adam([columns])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.05, total_steps=steps, pct_start=0.05)
    for step in range(steps):
        presets = ("app", "app", "app", "no_shuffle")
        starts = [GAME.draw(GAME.rules(preset), DEALS // len(presets), rng) for preset in presets]
        tables, asked = Tables.dealt(GAME, np.concatenate(starts, dtype=starts[0].dtype)), []
        while len(choices := _opening(tables)):
            asked += list(tables.state[choices.rows])
            choices.play(np.where(rng.random(len(choices)) < EXPLORING, choices.any(rng), player.choose(choices)))
        choices = _opening(Tables.copying(GAME, asked))
        loss = _loss(network, columns, *map(torch.from_numpy, (*choices.observe(), _worth_of_each(player, choices))))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        network.entry.weight[:, WORD * APP_WORD :] = columns.detach()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    weights = checkpoint.group("agent")
    weights["entry.weight"] = network.entry.weight.numpy().astype(weights["entry.weight"].dtype)
    write_checkpoint(out, Checkpoint.of(checkpoint.about, {"agent": weights}))


if __name__ == "__main__":
    typer.run(main)
