import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.game import NOBODY, OVER, PLAYING
from cardkit.tables import Tables
from cardkit.text import read_claim
from guandan_env.cards import DECK, store
from guandan_env.game import GAME
from guandan_env.spelling import FACES, RANK_NAMES, read_cards, read_level, spell_cards


def deal(holding, previous=None, rules="official", level="2", team_levels="22", failures=(0, 0)):
    """A whole deal in which each seat holds the cards named, and otherwise the lowest that are left."""
    rest = sorted(DECK.tolist())
    named = [[FACES[card] for card in cards.split()] for cards in holding]
    for face in (face for hand in named for face in hand):
        rest.remove(face)
    starts = GAME.match.first_deals(GAME.rules(rules), 1, np.random.default_rng(0))
    for seat in previous[::-1] if previous else range(4):  # the payers get the lowest
        named[seat] += [rest.pop(0) for _ in range(27 - len(named[seat]))]
    starts["deck"], starts["leader"], starts["level"] = np.concatenate(named), 0, read_level(level)
    starts["previous"], starts["team_levels"] = previous or NOBODY, [read_level(name) for name in team_levels]
    starts["failures"] = failures
    return Tables.dealt(GAME, starts)


def ending(hands, **options):
    tables = deal([""] * 4, **options)
    table = tables.state[0]
    table.phase, table.turn = PLAYING, 0
    for seat, hand in enumerate(hands):
        store(table.hands[seat], read_cards(hand))
        table.left[seat] = len(hand.split())
    return tables


def play(tables, *moves):
    for move in moves:
        tables.play(tables.rows, np.array([GAME.notation.referee(tables.state[0], read_claim(move))]))
    return tables.state[0]


def options(tables):
    return {GAME.notation.spell(move).cards for move in tables.advance(skip_forced=False).moves}


def holds(table, seat, card):
    return card in spell_cards(table.hands[seat]).split()


def test_the_leader_may_not_pass_and_a_pass_does_not_bar_a_later_play():
    tables = ending(["S3 S9", "SK C3", "S5 C4", "S6 C5"])
    with pytest.raises(InputError, match="may not pass"):
        play(tables, "pass")
    with pytest.raises(InputError, match="lacks SK"):
        play(tables, "SK")
    assert play(tables, "S3", "pass", "S5", "pass", "pass", "SK").top.seat == 1


def test_the_partner_leads_after_an_unbeaten_last_play():
    tables = ending(["SA", "S4 C3", "S5 C4", "S6 C5"])
    assert play(tables, "SA", "pass", "pass", "pass").turn == 2
    assert options(tables) == {"S5", "C4"}


def test_a_last_play_that_is_beaten_passes_no_lead():
    assert play(ending(["S3", "S4 C3", "S5 C4", "S6 C5"]), "S3", "S4", "pass", "pass").turn == 1


@pytest.mark.parametrize(
    ("hands", "moves", "order", "score"),
    [
        (["S3", "S4 C3", "S5", "S6"], ["S3", "pass", "S5"], [0, 2, 3, 1], 3),
        (["S3", "S4", "S5", "S6"], ["S3", "S4", "S5"], [0, 1, 2, 3], 2),
        (["S3", "S4", "S5", "S6"], ["S3", "S4", "pass", "S6"], [0, 1, 3, 2], 1),
    ],
)
def test_the_deal_ends_and_scores_by_the_order_out(hands, moves, order, score):
    table = play(ending(hands), *moves)
    assert (table.phase, table.order.tolist(), table.scores.tolist()) == (OVER, order, [score, -score] * 2)


@pytest.mark.parametrize(("rules", "leader"), [("official", 3), ("botzone", 1)])
def test_single_tribute(rules, leader):
    tables = deal(["S3 ST S5", "", "", "H5 C5 D5 SA"], (0, 1, 2, 3), rules, level="5")
    assert options(tables) == {"C5", "D5"}  # the level card outranks the ace, and the wild is exempt
    play(tables, "D5")
    assert options(tables) == ({"S3", "ST"} if rules == "official" else {"S3"})
    table = play(tables, "S3")
    assert holds(table, 0, "D5") and holds(table, 3, "S3")
    assert (table.turn, table.phase, table.left.tolist()) == (leader, PLAYING, [27] * 4)


def test_partners_pay_each_other():
    table = play(deal(["S3", "", "SB", ""], (0, 1, 3, 2)), "SB", "S3")
    assert holds(table, 0, "SB") and table.turn == 2


@pytest.mark.parametrize(
    ("held", "rules", "expected"),
    [
        ("S3 S5", "official,may_return_level_card=true", {"S3", "S5"}),
        ("S5", "official", {"S5"}),
        ("SJ", "official", {"SJ"}),
    ],
)
def test_the_return_when_little_qualifies(held, rules, expected):
    tables = deal([held, "", "", "SB"], (0, 1, 2, 3), rules, level="5")
    play(tables, "SB")
    assert options(tables) == expected


@pytest.mark.parametrize(("from_1", "from_3", "payer"), [("SA", "SB", 3), ("SB", "SA", 1), ("SA", "DA", 1)])
def test_double_tribute_goes_by_card_and_a_tie_by_seat(from_1, from_3, payer):
    tables = deal(["S3", from_1, "S4", from_3], (0, 2, 3, 1), level="K")
    paid = {1: from_1, 3: from_3}
    assert not play(tables, from_1).shown["once"].any()
    table = play(tables, from_3, "S3", "S4")
    assert [spell_cards(shown) for shown in table.shown[[0, 2, payer, 4 - payer]]] == [
        paid[payer],
        paid[4 - payer],
        "S3",
        "S4",
    ]
    assert holds(table, 0, paid[payer]) and holds(table, payer, "S3") and table.turn == payer


@pytest.mark.parametrize(
    ("holding", "previous", "resists"),
    [
        (["", "", "", "HR HR"], (0, 1, 2, 3), True),
        (["", "HR", "", "HR"], (0, 2, 1, 3), True),
        (["", "HR HR", "", ""], (0, 2, 1, 3), True),
        (["", "HR", "", "HR"], (0, 1, 2, 3), False),
    ],
)
def test_anti_tribute(holding, previous, resists):
    table = deal(holding, previous).state[0]
    assert (table.phase == PLAYING, table.turn) == (resists, 0 if resists else 3)


BOTH_OUT, PARTNER_LAST = ["S3", "pass", "S5"], ["S3", "S4", "pass", "S6"]


@pytest.mark.parametrize(
    ("rules", "before", "declarer", "failures", "moves", "score", "after"),
    [
        ("official", "27", 1, 0, BOTH_OUT, 3, "57"),
        ("official", "K7", 0, 0, BOTH_OUT, 3, "A7"),
        ("official", "A7", 0, 0, BOTH_OUT, 3, "won"),
        ("official", "A7", 0, 0, ["S3", "S4", "S5"], 3, "won"),
        ("official", "A7", 0, 2, PARTNER_LAST, 0, "A7"),
        ("official", "A7", 1, 0, BOTH_OUT, 3, "A7"),
        ("official", "AA", 1, 0, BOTH_OUT, 3, "won"),
        ("official,only_declarer_passes=true", "AA", 1, 0, BOTH_OUT, 3, "AA"),
        ("official,third_failure_resets=true", "A7", 0, 1, PARTNER_LAST, 0, "A7"),
        ("official,third_failure_resets=true", "A7", 0, 2, PARTNER_LAST, 0, "27"),
        ("official,third_failure_resets=true", "5A", 1, 2, BOTH_OUT, 3, "82"),
    ],
)
def test_levels_rise_and_only_a_pass_counts_at_a(rules, before, declarer, failures, moves, score, after):
    previous = tuple(np.roll(range(4), -declarer))
    tables = ending(
        ["S3", "S4", "S5", "S6"],
        previous=previous,
        rules=rules,
        level=before[declarer],
        team_levels=before,
        failures=failures,
    )
    assert play(tables, *moves).scores[0] == score
    starts = GAME.match.first_deals(GAME.rules(rules), 1, np.random.default_rng(1))
    winner = GAME.match.carry_over(tables.state, starts)[0]
    assert ("won" if winner == 0 else "".join(RANK_NAMES[level] for level in starts[0].team_levels)) == after
    assert after == "won" or (RANK_NAMES[starts[0].level], starts[0].previous[0]) == (after[0], 0)


def test_training_deals_span_the_levels_and_every_kind_of_tribute():
    tables = Tables.dealt(GAME, GAME.draw_for_training(GAME.rules(), 2000, np.random.default_rng(0))).state
    previous = tables["start"]["previous"]
    kinds = zip(
        previous[:, 0] == NOBODY, (previous[:, 0] + 2) % 4 == previous[:, 1], tables["phase"] == PLAYING, strict=True
    )
    assert len(set(tables["level"])) == 13 and len(set(kinds)) == 5


@pytest.mark.parametrize(
    ("hands", "moves", "expected"),
    [
        (["S3 H3 S4 S5 S6 S7", "S4", "S5", "S6"], [], "S3 H3"),
        (["S3 C3", "S9 S5 H5 S2", "S5", "S6"], ["S3"], "S5"),
        (["S3 C3", "S4", "S5 S9", "S6"], ["S3", "pass"], ""),
        (["SA C3", "S4 H4 C4 D4 S5", "S5", "S6"], ["SA"], "S4 H4 C4 D4"),
    ],
)
def test_greedy(hands, moves, expected):
    tables = ending(hands)
    play(tables, *moves)
    choices = tables.advance(skip_forced=False)
    chosen = GAME.notation.spell(choices.moves[choices.best(choices.rated_by("greedy"))[0]]).cards
    assert chosen.replace("H5", "S5") == expected
