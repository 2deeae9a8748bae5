"""The baseline that a user would otherwise start from: RLlib's stock PPO with action masking, in self-play.

Its last line is JSON with its throughput and strength. Train ours for as long to compare.
"""

import json
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import typer

from cardkit.game import Game
from cardkit.tables import Choices
from cluster import load_agent
from cluster.games import load_game
from cluster.playing.duel import duel
from cluster.playing.results import figures
from cluster.runtime.connection import connected


@dataclass
class PpoAgent:
    """Plays the module's likeliest legal action."""

    game: Game
    module: Any
    actions: int

    def choose(self, choices: Choices) -> np.ndarray:
        bits = np.unpackbits(choices.observe()[0].view(np.uint8), axis=1, bitorder="little")
        seen = {"observations": torch.tensor(bits).float(), "action_mask": torch.ones(len(bits), self.actions)}
        logits = self.module.forward_inference({"obs": seen})["action_dist_inputs"].numpy()
        candidates = zip(choices.rows, np.split(choices.moves, choices.offsets[1:-1]), logits, strict=True)
        state = choices.tables.state
        return choices.best(
            np.concatenate([own[self.game.action_ids(state[row], moves)] for row, moves, own in candidates])
        )


def build(name: str, rules: str, runners: int, batch: int) -> Any:
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

    from cluster.adapters.rllib import register

    register()
    layers = {"fcnet_hiddens": [256, 256], "fcnet_activation": "relu"}
    return (
        PPOConfig()
        .environment(
            f"shangyou_{name}", env_config={"rules": rules}, disable_env_checking=True
        )  # the check ignores masks
        .env_runners(num_env_runners=runners, batch_mode="complete_episodes", sample_timeout_s=600)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule, model_config=layers))
        .training(
            train_batch_size_per_learner=batch, minibatch_size=256, num_epochs=3, lr=3e-4, gamma=1.0, lambda_=0.95
        )
        .debugging(seed=0)
        .build_algo()
    )


def main(
    name: str, minutes: float = 3, rules: str = "cardplay", deals: int = 1000, runners: int = 2, batch: int = 4000
) -> None:
    game = load_game(name)
    switches = game.rules(rules)

    def strength(bot: str) -> dict[str, float]:
        result = duel(game, switches, agent, load_agent(name, bot), deals, seed=0)
        return figures(result.win_rate, result.score)

    def take_learners_weights() -> torch.Tensor:
        agent.module.set_state(algorithm.learner_group.get_weights()["shared"])
        return torch.nn.utils.parameters_to_vector(agent.module.parameters()).detach()

    with connected(None):
        algorithm = build(name, rules, runners, batch)
        agent = PpoAgent(game, algorithm.get_module("shared"), game.action_count(switches))
        before, untrained = take_learners_weights(), strength("random")
        began = time.monotonic()
        while (seconds := time.monotonic() - began) < 60 * minutes:
            decisions = int(algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"])
        moved = (take_learners_weights() - before).norm().item()
        found = {
            "seconds": seconds,
            "decisions": decisions,
            "decisions_per_s": decisions / seconds,
            "weights_moved_by": moved,
        }
        found |= {"untrained_against_random": untrained, **{bot: strength(bot) for bot in ("random", "greedy")}}
        algorithm.stop()
    print(json.dumps(found))


if __name__ == "__main__":
    typer.run(main)
