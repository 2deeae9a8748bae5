import numpy as np
import pytest

from cardkit.game import PASS, PLAYING, Play
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.advice import rank_moves, set_up
from cluster.agents.montecarlo import SHORTLIST, MonteCarloAgent
from cluster.playing.duel import duel
from doudizhu_env.game import GAME
from doudizhu_env.hand_score import TERMS, score_terms
from doudizhu_env.plan import plan_hand
from doudizhu_env.playout import Move, Seat, follow, lead
from doudizhu_env.spelling import spell_cards


def dealt(deals, rules="standard", threads=1):
    return Tables.dealt(GAME, GAME.draw(GAME.rules(rules), deals, np.random.default_rng(0)), threads)


def test_the_playout_policy_makes_only_legal_moves():
    tables, rng, kinds = dealt(400, "cardplay"), np.random.default_rng(0), set()
    for row, table in enumerate(tables.state):
        styles = rng.integers(-1, 2, size=3).tolist()
        while table.phase == PLAYING:
            seats = [
                Seat(hand, plan_hand(hand).loose, int(left), int(team), style)
                for hand, left, team, style in zip(table.hands.tolist(), table.left, table.teams, styles, strict=True)
            ]
            order = seats[table.turn :] + seats[: table.turn]
            top = Move(*(int(table.top[name]) for name in Move._fields))
            made = lead(*order) if top.kind == PASS else follow(*order, top, seats[table.top.seat])
            move = GAME.notation.referee(table, Play("", "", spell_cards(made.cards)))
            assert (move.kind, move.rank, move.length) == made[:3]
            kinds.add(made.kind)
            tables.play(np.array([row]), np.array([move]))
    assert len(kinds) >= 12


def test_the_hand_score_has_the_published_terms():
    choices = set_up(GAME, {"hand": "35555789TJQQKK22AABR"})
    (place,) = [place for place, move in enumerate(choices.moves) if GAME.notation.spell(move).cards == "3"]
    terms = dict(zip(TERMS, score_terms(choices.tables.state[0], choices.moves)[place], strict=True))
    assert (terms["high_cards"], terms["bombs"], terms["landlord"], terms["cooperation"]) == (15, 20, 5, 0)
    assert terms["length"] == pytest.approx(-0.5 * 19 * 0.3) and terms["chains"] > 0


def test_a_peasant_is_paid_to_hold_off_the_landlord():
    ranked = rank_moves(MonteCarloAgent(20), set_up(GAME, {"hand": "3455667788TJQKA22", "plays": ["4", "5"]}))
    bonus = {move["cards"]: move["workings"]["cooperation"] for move in ranked}
    assert (bonus["K"], bonus["6"], bonus[""]) == (5, 0, 0)


def test_it_plays_out_at_most_five_moves_and_stops_the_hopeless_early():
    choices = dealt(30, "cardplay").advance()
    counts = np.split(MonteCarloAgent(200).assess(choices).workings["simulations"], choices.offsets[1:-1])
    assert all(np.count_nonzero(own) == SHORTLIST and own.max() <= 200 for own in counts)
    assert {30, 200} <= set(np.concatenate(counts))


def test_it_depends_on_its_seed_and_not_on_hidden_hands_or_threads(with_other_hidden_hands):
    tables, agent, seed_matters = dealt(4, threads=3), MonteCarloAgent(40), False
    while len(choices := tables.advance()):
        ours, theirs = agent.assess(choices), agent.assess(with_other_hidden_hands(tables).advance())
        np.testing.assert_array_equal(ours[:3], theirs[:3])
        seed_matters |= (MonteCarloAgent(40, seed=1).assess(choices).preference != ours.preference).any()
        choices.play(choices.best(ours.preference))
    assert seed_matters


@pytest.mark.parametrize(("hand", "bid"), [("789TJQKKKAA2222BR", "3"), ("3344568899TJJQQKA", "0")])
def test_it_bids_by_its_chance_as_landlord(hand, bid):
    assert rank_moves(MonteCarloAgent(100), set_up(GAME, {"hand": hand, "bids": []}))[0]["rank"] == bid


def test_it_beats_the_planner_that_it_builds_on():
    agents = load_agent("doudizhu", "montecarlo:60"), load_agent("doudizhu", "planner")
    assert duel(GAME, GAME.rules("cardplay"), *agents, 70, 0).score.clearly_above(0)


@pytest.mark.parametrize(
    ("game", "agent", "cause"),
    [
        ("guandan", "montecarlo", "plays doudizhu"),
        ("doudizhu", "montecarlo:0", "1 to 100,000"),
        ("doudizhu", "pretrained:search=soon", "1 to 60,000"),
        ("doudizhu", "greedy:timid", "no style"),
    ],
)
def test_a_bad_option_is_named(shangyou, game, agent, cause):
    ended = shangyou("eval", game, agent, "random")
    assert ended.status == 2 and cause in ended.err
