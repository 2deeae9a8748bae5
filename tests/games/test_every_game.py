"""What the trainer relies on, whichever game it has."""

import numpy as np
import pytest

from cardkit.game import OVER
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.neural import NeuralAgent
from cluster.config.settings import ModelConfig
from cluster.playing.duel import duel
from experiments.invariants import check_preset


def deal(game, tables, rules=None, threads=1):
    return Tables.dealt(game, game.draw(game.rules(rules), tables, np.random.default_rng(0)), threads)


def test_random_play_keeps_the_invariants_under_every_preset(game):
    for preset in game.presets:
        assert check_preset(game, preset, 200, seed=0).deals >= 200


def test_the_referee_accepts_every_candidate(game):
    rng = np.random.default_rng(0)
    for preset in game.presets:
        tables = deal(game, 3, preset)
        while len(choices := tables.advance(skip_forced=False)):
            for row, moves in zip(choices.rows, np.split(choices.moves, choices.offsets[1:-1]), strict=True):
                assert all(
                    game.notation.referee(tables.state[row], game.notation.spell(move)) == move for move in moves
                )
                ids = game.action_ids(tables.state[row], moves)
                assert (
                    len(set(ids)) == len(ids) and ids.min() >= 0 and ids.max() < game.action_count(game.rules(preset))
                )
            choices.play(choices.any(rng))


def test_nothing_that_a_player_uses_changes_with_the_hidden_hands(game, with_other_hidden_hands):
    tables = deal(game, 40)
    network = NeuralAgent(
        game,
        ModelConfig(width=32, move_width=16, history="lstm", teammate=True, style=True),
        "score",
        precision="float32",
    )
    critic_noticed = False
    while len(choices := tables.advance(skip_forced=False)):
        twin = with_other_hidden_hands(tables).advance(skip_forced=False)
        assert (twin.moves == choices.moves).all()
        for ours, theirs in zip(choices.observe(), twin.observe(), strict=True):
            assert (ours == theirs).all()
        for bot in game.bots:
            assert (choices.rated_by(bot) == twin.rated_by(bot)).all()
        critic_noticed |= (choices.reveal() != twin.reveal()).any()
        if tables.state["length"].max() < 12:  # the twin's history is read afresh each time, which is slow
            np.testing.assert_allclose(network.assess(choices)[:3], network.assess(twin)[:3], atol=1e-4)
        choices.play(choices.best(choices.rated_by("planner")))
    assert critic_noticed


def test_threads_do_not_change_the_play(game):
    ends = []
    for threads in (1, 3):
        tables = deal(game, 500, threads=threads)
        while len(choices := tables.advance()):
            mixed = choices.observe()[1].sum(axis=1) % 97 + choices.reveal().sum(axis=1).repeat(choices.counts) % 2
            choices.play(choices.best(choices.rated_by("planner") + mixed / 97))
        ends.append(tables.state["history"])
    assert (ends[0] == ends[1]).all()


def test_forced_moves_never_reach_an_agent(game):
    rng, tables = np.random.default_rng(0), deal(game, 50)
    while len(choices := tables.advance()):
        assert choices.counts.min() >= 2
        choices.play(choices.any(rng))
    assert (tables.state["phase"] == OVER).all()


@pytest.mark.parametrize(("stronger", "weaker"), [("greedy", "random"), ("planner", "greedy")])
def test_the_bots_rank_as_named(game, stronger, weaker):
    agents = load_agent(game.name, stronger), load_agent(game.name, weaker)
    assert duel(game, game.rules("cardplay"), *agents, 300, 0).win_rate.mean > 0.75
