import json

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.advice import Question, answer
from cluster.games import load_game

LANDLORD = "role: landlord\nbids: 3\n"


def ranked(game, position, agent="pretrained"):
    return answer(load_game(game), load_agent(game, agent), Question(position))


@pytest.mark.parametrize(
    ("position", "best", "score"),
    [
        (LANDLORD + "hand: 6666\nleft: 5 5\nunseen: 3344559TJQ\nbeat: last: 2", {"6666"}, 12),
        (LANDLORD + "hand: 4466772\nleft: 1 1\nunseen: 9K", {"44", "66", "77", "2"}, 6),
        (LANDLORD + "hand: 3BR\nleft: 1 3\nunseen: 9KKK", {"BR"}, 12),
        ("role: landlord_down\nhand: 359\nleft: 1 1\nunseen: 4K", {"3"}, 1),  # it feeds the partner
        ("role: landlord_down\nhand: 35A\nleft: 1 1\nunseen: 4K\nbeat: last: Q", {"A"}, 1),  # and then feeds
    ],
)
@pytest.mark.parametrize("agent", ["pretrained", "pretrained:win", "pretrained:playouts=50"])
def test_a_sure_win_comes_first_with_its_true_figures(position, best, score, agent):
    first, *_ = ranked("doudizhu", position, agent)
    assert first["cards"] in best
    assert (first["sure"], first["chance_to_win"], first["expected_score"]) == (True, 1, score)


def test_guandan_goes_out_after_its_partner_for_three_levels():
    first, second = ranked("guandan", "level: Q\nhand: SJ SJ DJ HQ\nleft: 2 0 1\nunseen: S3 S4 C9\nbeat: last: SB")
    assert (first["type"], first["expected_score"], first["sure"]) == ("Bomb", 3, True)
    assert second["chance_to_win"] == 1 and 1 <= second["expected_score"] <= 3


def test_playing_for_the_win_keeps_every_proof_and_no_figure_leaves_the_rules(game):
    agent = load_agent(game.name, "pretrained:win")
    tables = Tables.dealt(game, game.draw(game.rules(), 150, np.random.default_rng(0)))
    floors = np.full((150, game.seats), -np.inf)
    while len(choices := tables.advance()):
        chance, score, preference, _ = agent.assess(choices)
        least, picks = choices.bounds["least"], choices.best(preference)
        assert ((least <= score) & (score <= choices.bounds["most"])).all() and (chance[least > 0] == 1).all()
        assert not game.match or abs(score).max() <= 3
        assert ((np.maximum.reduceat(least, choices.offsets[:-1]) > 0) == (least[picks] > 0)).all()
        floors[choices.rows, choices.field("turn")] = least[picks]
        choices.play(picks)
    assert (tables.state["scores"] >= floors).all() and (floors > 0).any(axis=1).sum() > 100


def test_a_puzzle_for_two_is_solved_with_its_line(shangyou, tmp_path):
    (tmp_path / "puzzle").write_text("手牌：3 3 4 K 2\n明牌：5 5 A")
    moves = json.loads(shangyou("advise", "doudizhu", tmp_path / "puzzle", "--json").out)["moves"]
    assert {move["cards"]: move["expected_score"] for move in moves} == {"3": -2, "4": 2, "K": -2, "2": -2, "33": -2}
    assert all(move["sure"] == (move["expected_score"] > 0) for move in moves)
    mine = [moves[0]["cards"], *(move["cards"] for move in moves[0]["line"] if move["seat"] == 0)]
    assert sorted("".join(mine)) == sorted("334K2")
    assert "with the best play on both sides" in shangyou("advise", "doudizhu", tmp_path / "puzzle").out


@pytest.mark.parametrize(
    ("game", "position", "cause"),
    [
        ("doudizhu", "hand: 33\nothers: 4, 5, 6\nrole: landlord", "takes the 2 other hands"),
        ("doudizhu", "hand: 333\nothers: 33", "more of 3"),
        ("doudizhu", "hand: 33\nothers: 4\nleft: 0 1", "leave out left"),
        ("doudizhu", "hand: 33\nothers: -, -\nrole: landlord", "the deal is over"),
        ("doudizhu", "hand: 33\nothers: 4\nbeat: me: 5", "your own play"),
        ("guandan", "level: 2\nhand: S3\nothers: S4", "takes the 3 other hands"),
    ],
)
def test_open_hands_at_fault_get_their_cause(game, position, cause):
    with pytest.raises(InputError, match=cause):
        ranked(game, position)
