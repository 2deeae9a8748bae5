"""A studio's logs: import and review."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from cardkit.errors import InputError
from cardkit.game import NOBODY
from cardkit.tables import Tables
from cluster import load_agent
from cluster.games import load_game
from cluster.playing.importing import import_deal
from cluster.storage.records import describe_deal, read_deals, replay

OPENINGS = {"Bid": "bids", "Call": "calls", "Rob": "calls"}


def played(game, rules, deals):
    tables, agent = (
        Tables.dealt(game, game.draw(game.rules(rules), deals, np.random.default_rng(3))),
        load_agent(game.name, "planner"),
    )
    while len(choices := tables.advance()):
        choices.play(agent.choose(choices))
    return [describe_deal(game, table, [f"player {seat}" for seat in range(game.seats)]) for table in tables.state]


def as_log(row, rules, first=0, with_seats=False):
    """No types, and the first bidder in any seat. With seats, no passes either."""

    def turned(by_seat):
        return np.roll(by_seat, first).tolist()

    log = {"id": 7, "rules": rules, "plays": [], **{key: turned(row[key]) for key in ("hands", "players", "scores")}}
    if row["game"] == "doudizhu":
        log |= {"extra": row["extra"], "first": first}
    else:
        log |= {"level": row["level"], "levels": row["team_levels"], "first": row["leader"], "tribute": []}
        log |= {} if row["previous"][0] == NOBODY else {"previous": row["previous"]}
    for move in row["moves"]:
        seat = (move["seat"] + first) % len(row["hands"])
        if move["type"] in OPENINGS:
            log.setdefault(OPENINGS[move["type"]], []).append(int(move["rank"]))
        elif move["type"] == "Double":
            log.setdefault("doubles", [0, 0, 0])[seat] = move["rank"] == "1"
        elif move["type"] in ("Tribute", "Return"):
            log["tribute"].append({"seat": seat, "cards": move["cards"]})
        elif not with_seats or move["cards"]:
            log["plays"].append({"seat": seat, "cards": move["cards"]} if with_seats else move["cards"] or "pass")
    return log


@pytest.mark.parametrize(
    ("name", "rules"),
    [("doudizhu", "standard"), ("doudizhu", "app"), ("doudizhu", "cardplay"), ("guandan", "official")],
)
def test_a_log_becomes_the_record_that_it_was_made_from(name, rules):
    game = load_game(name)
    for number, row in enumerate(played(game, rules, 24)):
        if row["moves"][-1]["cards"]:
            log = as_log(row, rules, number % 3 if name == "doudizhu" else 0, with_seats=number % 2)
            found = import_deal(game, json.dumps(log))
            assert replay(found).scores.tolist() == row["scores"]
            for deal in (found, row):  # a wild may be read in another way
                deal["moves"] = [(move["seat"], move["cards"] or move["rank"]) for move in deal["moves"]]
            assert found == row


def test_each_rejected_line_is_named_and_the_rest_are_kept(shangyou, tmp_path):
    good = as_log(played(load_game("doudizhu"), "cardplay", 1)[0], "cardplay")
    faults = {
        "cut short": good | {"plays": good["plays"][:-1]},
        "scores are wrong": good | {"scores": [1, 1, 1]},
        "play 1": good | {"plays": ["3456"]},
        "one whole pack": good | {"hands": good["hands"][:1] * 3},
        "3 hands of 17": good | {"extra": "3"},
        "hands is missing": {"plays": []},
        "did you mean 'bids'": good | {"bid": [3]},
        "the seats are": good | {"first": 3},
    }
    lines = [json.dumps(good), *map(json.dumps, faults.values()), "{", "", json.dumps(good)]
    (tmp_path / "log").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    ended = shangyou("import", "doudizhu", tmp_path / "log", "--out", tmp_path / "deals.parquet")
    assert ended.status == 1 and len(list(read_deals(tmp_path / "deals.parquet"))) == 2
    for number, (cause, line) in enumerate(zip([*faults, "JSON"], ended.err.splitlines(), strict=True), 2):
        assert f"line {number}: " in line and cause in line
    assert "exists already" in shangyou("import", "doudizhu", tmp_path / "log", "--out", tmp_path / "deals.parquet").err
    assert shangyou("import", "guandan", tmp_path / "log", "--out", tmp_path / "none").status == 2
    assert not (tmp_path / "none").exists()


def test_a_record_that_is_cut_short_or_wrongly_scored_is_refused(game):
    (row,) = played(game, "cardplay", 1)
    wrong_seat = [row["moves"][0] | {"seat": 9}, *row["moves"][1:]]
    for change, cause in (
        ({"moves": row["moves"][:-1]}, "cut short"),
        ({"moves": row["moves"] * 2}, "the deal is over"),
        ({"moves": wrong_seat}, "move 1 .* turn"),
        ({"scores": [2 * score for score in row["scores"]]}, "scores are wrong"),
    ):
        with pytest.raises(InputError, match=cause):
            replay(row | change)


def test_a_review_costs_the_agents_own_moves_nothing(game, shangyou, tmp_path):
    shangyou("eval", game.name, "pretrained", "random", "--deals", 2, "--rules", "cardplay", "--record", tmp_path / "a")
    best, worst = json.loads(shangyou("review", tmp_path / "a", "--out", tmp_path / "r.parquet", "--json").out)[
        "players"
    ]
    assert (best["player"], best["cost_per_deal"], best["agreement"], best["mistakes"]) == ("pretrained", 0, 1, 0)
    moves = pq.read_table(tmp_path / "r.parquet").to_pylist()
    assert [move["cards"] for move in moves] == [m["cards"] for row in read_deals(tmp_path / "a") for m in row["moves"]]
    assert worst["cost_per_deal"] * worst["deals"] == pytest.approx(sum(move["cost"] for move in moves), rel=1e-4)
    assert worst["cost_per_deal"] > 0.5 and all(move["is_choice"] for move in moves if move["cost"])
    assert shangyou("review", tmp_path / "a", "--out", tmp_path / "r.parquet").status == 2


def test_names_stay_text_in_a_spreadsheet(shangyou, tmp_path):
    log = as_log(played(load_game("doudizhu"), "cardplay", 1)[0], "cardplay") | {"players": ["=1+1", "007", '小"明,']}
    (tmp_path / "log").write_text(json.dumps(log))
    assert shangyou("import", "doudizhu", tmp_path / "log", "--out", tmp_path / "deals.parquet").status == 0
    shangyou("review", tmp_path / "deals.parquet", "--out", tmp_path / "review.csv")
    for name in ("review.csv", "review-players.csv"):
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            assert {row["player"] for row in csv.DictReader(file)} == {"'=1+1", "'007", '小"明,'}


def test_a_pipeline_can_require_a_better_agent(shangyou):
    for agent, opponent, status in (("planner", "random", 0), ("random", "planner", 1), ("planner", "planner", 1)):
        ended = shangyou("eval", "guandan", agent, opponent, "--deals", 50, "--require-better", "--json")
        assert ended.status == status and json.loads(ended.out)["is_better"] == (not status)
