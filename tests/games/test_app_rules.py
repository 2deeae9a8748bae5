"""The rules of the apps, in the engines and in positions."""

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING, Play
from cardkit.matches import Matches
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.advice import set_up
from cluster.games import load_game
from cluster.storage.records import describe_deal, replay

DOUDIZHU, GUANDAN = load_game("doudizhu"), load_game("guandan")
HAND = "hand: 3455667788TJQKA22\n"


def declared(rules, answers):
    tables = Tables.dealt(DOUDIZHU, DOUDIZHU.draw(DOUDIZHU.rules(rules), 1, np.random.default_rng(0)))
    table, asked = tables.state[0], []
    for answer in answers:
        move = DOUDIZHU.notation.referee(table, Play("", answer, ""))
        asked.append(f"{DOUDIZHU.notation.spell(move).type[0]}{table.turn}")
        tables.play(tables.rows, move[None])
    return tables, " ".join(asked)


@pytest.mark.parametrize(
    ("answers", "asked", "landlord", "stake"),
    [
        ("100", "C0 R1 R2", 0, 2),
        ("001", "C0 C1 C2", 2, 2),
        ("1010", "C0 R1 R2 R0", 2, 4),
        ("0111", "C0 C1 R2 R1", 1, 8),
        ("1111", "C0 R1 R2 R0", 0, 16),
    ],
)
def test_each_rob_doubles_and_the_caller_has_the_last_word(answers, asked, landlord, stake):
    tables, found = declared("app,doubling=false", answers)
    table = tables.state[0]
    assert (found, table.phase, table.landlord, table.turn, table.stake) == (asked, PLAYING, landlord, landlord, stake)


def test_a_deal_that_nobody_calls_is_void():
    table = declared("app", "000")[0].state[0]
    assert table.phase == OVER and not table.scores.any()


@pytest.mark.parametrize(("cap", "amounts"), [(0, [8, 4]), (6, [6, 4])])
def test_each_peasant_settles_by_its_own_double_and_the_landlords(cap, amounts):
    tables, asked = declared(f"app,spring=false,cap={cap}", "1100" + "101")
    assert asked.endswith("D2 D0 D1")
    table = tables.state[0]
    while len(choices := tables.advance()):
        choices.play(choices.offsets[:-1])  # singles and passes, so no bomb
    assert table.scores.tolist() == [-amounts[1], sum(amounts), -amounts[0]]


def test_a_clumped_deck_is_whole_and_has_many_more_bombs(game):
    bombs = []
    for rules in ("cardplay", "cardplay,clumped=true"):
        tables = Tables.dealt(game, game.draw(game.rules(rules), 500, np.random.default_rng(0)))
        game.count_bombs(tables.state, tables.rows, found := np.empty((500, game.seats), np.int64))
        bombs.append(found.mean())
        assert len(np.unique(np.sort(tables.state["start"]["deck"]), axis=0)) == 1
    assert bombs[1] > bombs[0] + 0.8


def test_a_match_without_tribute_at_a_fixed_level():
    matches = Matches(GUANDAN, GUANDAN.rules("no_tribute,fixed_level=K"), 5, np.random.default_rng(0))
    while len(matches.live):
        tables = Tables.dealt(GUANDAN, matches.starts)
        state, first_out = tables.state, matches.starts["previous"][:, 0]
        assert (state["phase"] == PLAYING).all() and (state["turn"] == first_out)[first_out >= 0].all()
        assert {GUANDAN.notation.public_facts(table)["level"] for table in state} == {"K"}
        while len(choices := tables.advance()):
            choices.play(choices.best(choices.rated_by("greedy")))
        matches.finish_deals(state)
    assert (matches.winners >= 0).all()


def test_a_record_keeps_every_switch(game):
    for preset in game.presets:
        tables = Tables.dealt(game, game.draw(game.rules(preset), 4, np.random.default_rng(0)))
        while len(choices := tables.advance()):
            choices.play(choices.any(np.random.default_rng(1)))
        for table in tables.state:
            again = replay(describe_deal(game, table, [""] * game.seats))
            assert again.start.rules == table.start.rules and (again.scores == table.scores).all()


def test_a_position_gives_calls_and_doubles_in_either_language():
    clean, typed = (
        set_up(DOUDIZHU, HAND + text)
        for text in ("calls: 1 1 0 0\ndoubles: 1", "rules: app\n叫地主：叫地主，抢，不抢，不抢\n加倍：加倍")
    )
    assert (clean.observe()[0] == typed.observe()[0]).all() and clean.field("turn") == 0
    assert [DOUDIZHU.notation.spell(move)[:2] for move in clean.moves] == [("Double", "0"), ("Double", "1")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bids: 1\ncalls: 1", "leave out calls"),
        ("rules: app\nbids: 1", "have no bids"),
        ("rules: standard\nbids: 3\ndoubles: 1", "have no doubles"),
        ("calls: 2", "must be one of 0, 1"),
        ("calls: 1\ndoubles: 1", "before the bidding has ended"),
        ("calls: 1 0 0\ndoubles: 1\nplays: 9", "double must be"),
        ("rules: app,cap=99999", "takes 0 to 10000"),
    ],
)
def test_an_opening_at_fault_gets_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        set_up(DOUDIZHU, HAND + text)


def test_another_referees_kickers_are_followed_and_answered_by_ours():
    choices = set_up(DOUDIZHU, "hand: 34567TTTTJJQQKA22\nplays: 9999BR")
    answers = {DOUDIZHU.notation.spell(move).cards for move in choices.moves}
    assert {"", "TTTT", "34TTTT"} <= answers


def test_the_shipped_agent_doubles_the_deals_that_it_wins():
    agent = load_agent("doudizhu", "pretrained")
    tables = Tables.dealt(DOUDIZHU, DOUDIZHU.draw(DOUDIZHU.rules("app"), 600, np.random.default_rng(0)))
    while len(choices := tables.advance()):
        choices.play(agent.choose(choices))
    state = tables.state[tables.state["landlord"] >= 0]
    has_doubled, has_won = state["doubles"] > 0, state["scores"] > 0
    assert has_won[has_doubled].mean() > 0.6 and has_won[~has_doubled].mean() < 0.45 and state["robs"].any()
