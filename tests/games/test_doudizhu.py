import random
from collections import Counter

import numpy as np
import pytest
from rlcard.games.doudizhu.utils import CARD_TYPE, TYPE_CARD

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING
from cardkit.tables import Tables
from cardkit.text import read_claim
from doudizhu_env.cards import EVERY_CARD
from doudizhu_env.game import GAME
from doudizhu_env.moves import LEAD, legal_plays
from doudizhu_env.plan import plan_hand
from doudizhu_env.rules import RLCARD_KICKERS
from doudizhu_env.spelling import RANK_NAMES, read_cards

RLCARD = {cards: (kind, int(weight)) for cards, ((kind, weight),) in CARD_TYPE[0].items()}


def plays(hand, beat=None, rules="standard"):
    return [play.cards for play in GAME.notation.list_plays(hand, beat, None, GAME.rules(rules))]


def rlcard_beats(cards, top):
    (kind, weight), (top_kind, top_weight) = RLCARD[cards], RLCARD[top]
    return weight > top_weight if kind == top_kind else kind in ("bomb", "rocket") and top_kind != "rocket"


def test_the_whole_table_and_what_beats_what_are_rlcards():
    everything = legal_plays(EVERY_CARD, LEAD, RLCARD_KICKERS).view(GAME.move)
    ours = {GAME.notation.spell(move).cards: move for move in everything}
    assert len(everything) == 27_471 and ours.keys() == RLCARD.keys()
    readings = {(RLCARD[cards], (move.kind, move.length, move.rank)) for cards, move in ours.items()}
    assert len(readings) == len(dict(readings)) == len({our for _, our in readings})
    by_cards = {int(move.cards): cards for cards, move in ours.items()}
    for kind, by_weight in TYPE_CARD.items():
        rivals = [cards for some in {kind, "bomb", "rocket"} for alike in TYPE_CARD[some].values() for cards in alike]
        for top, *_ in by_weight.values():
            follows = map(by_cards.get, legal_plays(EVERY_CARD, ours[top], RLCARD_KICKERS)["cards"].tolist())
            assert sorted(follows) == sorted(cards for cards in rivals if rlcard_beats(cards, top))


def test_a_hands_plays_are_those_of_the_table_that_it_holds():
    rng, table = random.Random(0), {cards: Counter(cards) for cards in RLCARD}
    for _ in range(25):
        ranks = RANK_NAMES[rng.randrange(8) :][: rng.randrange(7, 16)]
        hand = rng.sample([rank for rank in ranks for _ in range(1 if rank in "BR" else 4)], 20)
        held = Counter(hand)
        expected = [cards for cards, needed in table.items() if needed.keys() <= held.keys() and needed <= held]
        assert sorted(plays("".join(hand))) == sorted(expected)


@pytest.mark.parametrize(
    ("lead", "standard", "botzone"),
    [
        ("333345", True, True),
        ("33334455", True, True),
        ("333344", True, False),
        ("3333BR", False, True),
        ("333444BR", False, True),
        ("33344455", True, False),
        ("333444555777", True, False),
        ("33334444", False, True),
        ("333444555666888J", True, False),
    ],
)
def test_kickers_by_preset(lead, standard, botzone):
    assert (lead in plays(lead), lead in plays(lead, rules="botzone")) == (standard, botzone)


def test_an_aeroplane_is_ranked_by_its_trios():
    assert not plays("333444555KKK", "777888999TJQ")
    assert plays("777888999TJQ", "333444555KKK") == ["777888999TJQ"]


def test_a_chain_may_start_at_a_rank_held_four_times():
    assert {"34567", "334455", "333444"} <= set(plays("33334445567"))


def test_four_with_two_is_no_bomb():
    assert "444456" not in plays("444456", "3") and plays("3333", "444456") == ["3333"]


@pytest.mark.parametrize(
    ("hand", "count", "bombs"),
    [
        ("34567", 1, 0),
        ("3455667789", 2, 0),
        ("33344456", 1, 0),
        ("3339BR", 2, 1),
        ("33334567", 2, 0),
        ("333444556678", 3, 0),
    ],
)
def test_the_plan(hand, count, bombs):
    assert plan_hand(read_cards(hand))[:2] == (count, bombs)


def deal(rules="standard"):
    return Tables.dealt(GAME, GAME.draw(GAME.rules(rules), 1, np.random.default_rng(0)))


def play(tables, *moves):
    for move in moves:
        claim = read_claim(f"Bid:{move}:" if isinstance(move, int) else move)
        tables.play(tables.rows, np.array([GAME.notation.referee(tables.state[0], claim)]))
    return tables.state[0]


@pytest.mark.parametrize(
    ("rules", "bids", "landlord", "bid"),
    [
        ("standard", [3], 0, 3),
        ("standard", [1, 0, 2], 2, 2),
        ("standard", [0, 1, 0], 1, 1),
        ("botzone", [0, 0, 0], 0, 1),
    ],
)
def test_bidding(rules, bids, landlord, bid):
    table = play(deal(rules), *bids)
    assert (table.phase, table.landlord, table.turn, table.bid) == (PLAYING, landlord, landlord, bid)
    assert table.left.tolist() == [20 if seat == landlord else 17 for seat in range(3)]


def test_a_bid_must_rise_and_a_deal_without_one_scores_nothing():
    with pytest.raises(InputError, match="one of 0, 3"):
        play(deal(), 2, 2)
    table = play(deal(), 0, 0, 0)
    assert table.phase == OVER and not table.scores.any()


@pytest.mark.parametrize(
    ("rules", "bids", "hands", "moves", "score"),
    [
        ("standard", [2, 0, 0], ["35", "46", "78"], ["3", "4", "pass", "5"], 4),
        ("standard", [3], ["35", "46", "78"], ["3", "pass", "pass", "5"], 12),
        ("standard", [3], ["35", "4", "78"], ["3", "4"], -12),
        ("standard", [1, 0, 0], ["359", "46", "78"], ["3", "4", "pass", "5", "6"], -2),
        ("standard", [1, 0, 0], ["3BR", "44446", "78"], ["3", "4444", "pass", "BR"], 8),
        ("cardplay", [], ["35555", "46", "78"], ["3", "pass", "pass", "5555"], 4),
    ],
)
def test_stakes_bombs_and_springs(rules, bids, hands, moves, score):
    tables = deal(rules)
    table = play(tables, *bids)
    table.hands, table.left = [read_cards(hand) for hand in hands], [len(hand) for hand in hands]
    assert play(tables, *moves).scores.tolist() == [score, -score / 2, -score / 2]


@pytest.mark.parametrize(
    ("moves", "expected"), [([], "33"), (["4"], "5"), (["4", "5"], ""), (["A"], "9999"), (["33", "pass"], "66")]
)
def test_greedy(moves, expected):
    tables = deal("cardplay")
    tables.state[0].hands = [read_cards(hand) for hand in ("334567A", "59999K", "66KK")]
    play(tables, *moves)
    choices = tables.advance(skip_forced=False)
    assert GAME.notation.spell(choices.moves[choices.best(choices.rated_by("greedy"))[0]]).cards == expected
