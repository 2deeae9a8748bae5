import numpy as np
import pytest

from cardkit.conduct import describe_partner, is_critical_bomb, tally_conduct
from cardkit.game import OVER_RIVAL, PASS, Play, stance
from cardkit.styles import HIGH, NEAR_OUT
from cardkit.tables import Tables
from cluster import load_agent
from experiments.styles import accuracy
from guandan_env.cards import store
from guandan_env.game import GAME
from guandan_env.positions import blank_table
from guandan_env.spelling import read_cards


@pytest.fixture
def ending():
    """Seat 1 bombs twice, and only the second holds. Seat 2 tops its partner, and seat 3 inherits a lead."""
    tables = Tables.holding(GAME, blank_table(GAME.rules("cardplay"), level=0))
    table, critical = tables.state[0], []
    for seat, hand in enumerate(["S3 S4", "S5 H5 C5 D5 S9 H9 C9 D9", "S6 S7 H7 C7 D7 SA", "S8 SK"]):
        store(table.hands[seat], read_cards(hand))
        table.left[seat] = len(hand.split())
    for cards in ["S3", "", "S6", "", "", "S5 H5 C5 D5", "S7 H7 C7 D7", "", "", "S9 H9 C9 D9", "", "", "", "S8"]:
        tables.play(tables.rows, np.array([GAME.notation.referee(table, Play("", "", cards))]))
        critical.append(is_critical_bomb(table, table.length - 1))
    return tables, critical


def test_conduct_is_counted_by_seat(ending):
    tables, critical = ending
    (found,) = tally_conduct(tables.state)
    assert np.flatnonzero(critical).tolist() == [5, 6, 9]
    assert {name: found[name].tolist() for name in found.dtype.names} == {
        "turns_over_partner": [2, 0, 1, 1],
        "overtakes": [0, 0, 1, 0],
        "leads_inherited": [0, 0, 0, 1],
        "bombs_played": [0, 2, 1, 0],
        "bombs_that_stopped": [0, 1, 0, 0],
    }


def test_the_partners_words_follow_only_its_moves(ending):
    tables, _ = ending
    before = describe_partner(tables.state, tables.rows)
    tables.state["history"]["power"][0, 5] += 1  # seat 1's
    assert (describe_partner(tables.state, tables.rows) == before).all()
    tables.state["history"]["power"][0, 2] += 1  # seat 2's third newest
    assert (describe_partner(tables.state, tables.rows) != before).tolist() == [[False, True]]


def test_each_style_answers_a_rival_in_its_way(game):
    tables = Tables.dealt(game, game.draw(game.rules("cardplay"), 100, np.random.default_rng(0)))
    bold, shy = (load_agent(game.name, f"planner:{style}") for style in ("aggressive", "conservative"))
    differences = 0
    while len(choices := tables.advance()):
        picks = bold.choose(choices), shy.choose(choices)
        for row, *moves in zip(choices.rows, *map(choices.moves.take, picks), strict=True):
            table = tables.state[row]
            if stance(table) == OVER_RIVAL and table.left.min() > 10 > NEAR_OUT:
                assert moves[0].kind != PASS and moves[1].power < HIGH
                differences += moves[0] != moves[1]
        choices.play(picks[1])
    assert differences > 20


def test_styles_are_recognised_from_the_plays(game):
    assert accuracy(game, 50)["at the end"].clearly_above(0.7)
