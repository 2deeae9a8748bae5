import json
from collections import Counter

import pytest

from cluster import load_agent
from cluster.agents.advice import Adviser, rank_moves, set_up
from cluster.agents.loading import PRETRAINED, find_checkpoint
from cluster.games import load_game
from cluster.playing.duel import duel

CLEAN = "role: landlord_up\nhand: 3455667788TJQKA22\nplays: 4, 9\n"
GUANDAN_HAND = "S3 H3 C4 H5 S6 S7 S8 S9 DT CT HT SJ DJ CQ DQ SK HK CK DK SA HA C2 D2 S2 SB D7 C8"


@pytest.fixture
def advise(shangyou, tmp_path):
    def run(content, game="doudizhu", *options):
        (tmp_path / "position").write_bytes(content if isinstance(content, bytes) else content.encode())
        return shangyou("advise", game, tmp_path / "position", *options)

    return run


def test_the_shipped_agent_is_small_and_strong(game):
    assert (PRETRAINED / f"{game.name}.safetensors").stat().st_size < 8e6
    agents = load_agent(game.name, "pretrained"), load_agent(game.name, "planner")
    assert duel(game, game.rules("cardplay"), *agents, 400, 0).win_rate.clearly_above(0.6)


@pytest.mark.parametrize(
    "written",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "# last night\n\n  Role = Peasant\nHAND : 3 4 5 5 6 6 7 7 8 8\n10 j q k a 2 2\nplays:\n  4\n  9  # partner",
        "身份：农民\n手牌：３４５５６６７７８８１０ＪＱＫＡ２２\n出牌：4，9",
        '{"hand": "3455667788TJQKA22", "plays": ["4", 9]}',
    ],
)
def test_a_position_reads_alike_however_it_is_written(advise, written):
    assert advise(written, "doudizhu", "--json").out == advise(CLEAN, "doudizhu", "--json").out != ""


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (CLEAN.replace("4, 9", "9, 4"), "play 2 ('4') cannot have happened: 4 does not beat 9"),
        (CLEAN.replace("4, 9", "222, pass"), "play 1 ('222')"),
        (CLEAN.replace("4, 9", "4"), "landlord_down is on turn"),
        (CLEAN.replace("345", "45"), "17 cards, but the hand has 16"),
        (CLEAN + "hand: 3", "line 4 gives hand a second time"),
        ("hnad: 345", "line 1"),
        ("", "hand is missing"),
        ("{", "not valid JSON"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN + " " * 70_000, "over the limit"),
    ],
    ids=range(10),
)
def test_a_bad_position_gets_its_cause(advise, written, cause):
    ended = advise(written)
    assert ended.status == 2 and cause in ended.err and not ended.out


def test_the_reasons_are_true(advise):
    moves = {move["cards"]: move for move in json.loads(advise(CLEAN, "doudizhu", "--json").out)["moves"]}
    assert sorted(moves) == sorted(["", *"TJQKA2"])
    assert sorted(play["cards"] for play in moves["2"]["plan"]) == ["2", "3", "4", "55667788", "TJQKA"]
    assert [(threat["type"], threat["rank"]) for threat in moves["2"]["beaten_by"]] == [
        ("Single", "B"),
        ("Single", "R"),
        ("Rocket", "B"),
    ]
    assert "Can be beaten by: Single B R; Rocket" in advise(CLEAN, "doudizhu", "--top", 9).out


def test_a_guandan_plan_holds_exactly_the_cards_left():
    choices = set_up(load_game("guandan"), {"hand": GUANDAN_HAND, "level": 5, "plays": "C3 D3, 过, S4 D4"})
    for move in rank_moves(load_agent("guandan", "pretrained"), choices):
        cards = " ".join(play["cards"] for play in [move, *move["plan"]])
        assert Counter(cards.split()) == Counter(GUANDAN_HAND.split())


def test_the_mlflow_model_takes_the_same_text(advise):
    ranked = Adviser(find_checkpoint("doudizhu", "pretrained")).rank(CLEAN)
    assert ranked == json.loads(advise(CLEAN, "doudizhu", "--json").out)["moves"]


def test_montecarlo_shows_its_terms_and_a_rule_bot_is_refused(advise):
    assert "high cards" in advise(CLEAN, "doudizhu", "--agent", "montecarlo").out
    assert "no chances to win" in advise(CLEAN, "doudizhu", "--agent", "greedy").err
