import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from douzero.dmc.models import model_dict
from douzero.env.env import get_obs
from douzero.env.game import GameEnv
from douzero.evaluation.random_agent import RandomAgent

from cardkit.tables import Tables
from cluster import load_agent
from cluster.adapters.douzero import NUMBERS, POSITIONS, Agent
from cluster.agents import douzero_opponents
from doudizhu_env.game import GAME
from experiments.douzero_referee import as_douzero_deal, play_deals


def starts(deals):
    return GAME.draw(GAME.rules("cardplay"), deals, np.random.default_rng(0))


def test_both_referees_show_each_side_the_same_game():
    planner, seen = load_agent("doudizhu", "planner"), []
    spy = SimpleNamespace(choose=lambda choices: seen.append(choices.observe()) or planner.choose(choices))
    for start in starts(15):
        referee, tables = GameEnv({seat: Agent(seat, spy) for seat in POSITIONS}), Tables.dealt(GAME, np.array([start]))
        referee.card_play_init(as_douzero_deal(start))
        while not referee.game_over:
            choices, theirs = tables.advance(skip_forced=False), referee.game_infoset
            ours = douzero_opponents.infoset_of(tables.state[0], choices.moves)
            for key in ("x_no_action", "z"):
                assert (get_obs(ours)[key] == get_obs(theirs)[key]).all()
            assert (ours.last_pid, ours.last_two_moves) == (theirs.last_pid, theirs.last_two_moves)
            theirs.all_handcards = theirs.other_hand_cards = None
            referee.step()
            if len(choices.moves) > 1:
                (state, moves), (their_state, their_moves) = choices.observe(), seen.pop()
                assert (state == their_state).all() and sorted(moves.tolist()) == sorted(their_moves.tolist())
            choices.play(np.array([ours.legal_actions.index(referee.card_play_action_seq[-1])]))
        assert tables.state[0].scores[0] == referee.num_scores["landlord"]


@pytest.mark.parametrize("lead", [[3, 3, 3, 3, 20, 30], [3, 3, 3, 4, 4, 4, 20, 30]])
def test_a_play_that_only_douzero_allows_is_followed(lead):
    rest = [number for number in NUMBERS for _ in range(4 if number < 20 else 1)]
    for card in lead:
        rest.remove(card)
    landlord = SimpleNamespace(act=lambda infoset: lead)
    referee = GameEnv({"landlord": landlord, "landlord_down": Agent("landlord_down", "greedy")})
    hands = {"landlord": sorted(lead + rest[34:]), "landlord_down": rest[:17], "landlord_up": rest[17:34]}
    referee.card_play_init(hands | {"three_landlord_cards": rest[-3:]})
    referee.step()
    referee.step()
    assert len(referee.card_play_action_seq[1]) == len(lead)


def test_a_trained_agent_beats_random_play_in_douzeros_referee(trained):
    agent = load_agent("doudizhu", trained("doudizhu").path)
    assert play_deals(lambda seat: Agent(seat, agent), lambda seat: RandomAgent(), starts(60)).win_rate.mean > 0.85


def test_rlcard_at_our_table_is_as_strong_as_at_its_own(shangyou):
    found = json.loads(
        shangyou("eval", "doudizhu", "rlcard", "random", "--rules", "cardplay", "--deals", 300, "--json").out
    )
    assert found["win_rate"] == pytest.approx(0.94, abs=0.03)


def test_douzero_checkpoints_load_strictly(shangyou, tmp_path):
    arguments = "eval", "doudizhu", "planner", f"douzero:{tmp_path}", "--deals", 3, "--json"
    assert "cannot read" in shangyou(*arguments).err
    for position in POSITIONS:
        torch.save(model_dict[position]().state_dict(), tmp_path / f"{position}.ckpt")
    assert json.loads(shangyou(*arguments).out)["games"] == 18
    for wrong in (model_dict["landlord_up"]().state_dict(), {}, SimpleNamespace()):
        torch.save(wrong, tmp_path / "landlord.ckpt")
        assert "does not hold the weights" in shangyou(*arguments).err


def test_a_missing_extra_is_named(shangyou, monkeypatch):
    monkeypatch.setattr(douzero_opponents, "find_spec", lambda name: None)
    assert "[peers]" in shangyou("eval", "doudizhu", "greedy", "rlcard").err
