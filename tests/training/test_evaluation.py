import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cardkit.errors import InputError
from cardkit.game import OVER
from cluster import load_agent
from cluster.playing.results import Result
from cluster.storage.records import read_deals, replay

DATA = Path(__file__).parents[1] / "data"


def result(scores):
    return Result(np.array(scores, float), np.sign(scores))


def test_figures_between_fixed_sides():
    found = result([[[2, -4]], [[2, 2]], [[-2, 2]], [[8, -2]]]).summary(("landlord", "peasants"))
    assert (found["win_rate"], found["score"], found["games"]) == (0.625, 1.5, 8)
    assert found["score_se"] == pytest.approx(np.std([3, 0, -2, 5], ddof=1) / 2)
    assert [(side["win_rate"], side["score"]) for side in found["sides"].values()] == [(0.75, 2.5), (0.5, 0.5)]


def test_figures_with_bidding_compare_the_lone_seats():
    found = result([[[6, -3], [0, 0], [3, 3]], [[-3, -3], [0, 3], [6, -6]]])
    assert (found.score.mean, found.win_rate.mean) == (3.0, pytest.approx(0.5 + (3 / 6 - 2 / 6) / 2))


def test_an_agent_is_exactly_level_with_itself(shangyou, game):
    found = json.loads(shangyou("eval", game.name, "planner", "planner", "--deals", 50, "--json").out)
    assert (found["win_rate"], found["win_rate_se"], found["score"]) == (0.5, 0, 0)
    assert (found["deals"], found["games"]) == (50, {"guandan": 100, "doudizhu": 300}[game.name])


def test_whole_matches(shangyou, tmp_path):
    arguments = "guandan", "planner", "greedy", "--matches", 20, "--record", tmp_path / "matches", "--json"
    found = json.loads(shangyou("eval", *arguments).out)
    deals = pd.read_parquet(tmp_path / "matches")
    assert found["games"] == 40 and found["win_rate"] > 0.9 and found["deals"] == len(deals) >= 5 * 40
    assert set(deals.level[:40]) == {"2"} and (deals.level == "A").sum() >= 40
    assert json.loads(shangyou("eval", "guandan", "greedy", "greedy", "--matches", 9, "--json").out)["win_rate_se"] == 0
    assert "no matches" in shangyou("eval", "doudizhu", "greedy", "greedy", "--matches", 9).err


def test_one_agent_plays_for_the_win_or_for_the_score(trained):
    path = trained("doudizhu").path
    assert [load_agent("doudizhu", f"{path}{suffix}").objective for suffix in ("", ":win", ":score")] == [
        "score",
        "win",
        "score",
    ]


def check_replays(path):
    rows = list(read_deals(path))
    for row in rows:
        table = replay(row)
        assert table.phase == OVER and table.scores.tolist() == row["scores"]
    return rows


def test_every_recorded_deal_replays_to_its_result(shangyou, game, tmp_path):
    for preset in game.presets:
        arguments = game.name, "planner", "random", "--deals", 8, "--rules", preset, "--record", tmp_path / preset
        found = json.loads(shangyou("eval", *arguments, "--json").out)
        rows = check_replays(tmp_path / preset)
        assert len(rows) == found["games"] and rows[0]["players"][:2] == ["planner", "random"]
    before = (tmp_path / preset).read_bytes()
    assert "exists already" in shangyou("eval", *arguments).err and (tmp_path / preset).read_bytes() == before


def test_a_share_of_self_play_is_recorded(train_tiny):
    run = train_tiny(deals=1000, record_share=0.1)
    assert 70 < sum(len(check_replays(path)) for path in run.path.glob("records/*")) < 200


def test_golden_playthroughs_keep_their_results(game):
    rows = [row for path in sorted(DATA.glob(f"deals-?-{game.name}.parquet")) for row in check_replays(path)]
    assert len({json.dumps(row["rules"]) for row in rows}) == len(game.presets)
    del rows[0]["moves"][3]
    with pytest.raises(InputError, match="move 4 of the record"):
        replay(rows[0])


def test_eval_tells_the_sides_behaviour_apart(shangyou):
    agents = "planner:aggressive", "greedy:conservative"
    bold, shy = json.loads(shangyou("eval", "guandan", *agents, "--deals", 50, "--json").out)["behaviour"].values()
    assert shy["overtakes_partner"] == 0 < bold["overtakes_partner"] and bold["leads_inherited"] > 0
    assert bold["bombs_played"] > 2 * shy["bombs_played"] and shy["bombs_unplayed"] > bold["bombs_unplayed"]


def test_a_ladder_ranks_agents_and_draws_them(shangyou, tmp_path):
    arguments = "guandan", "greedy", "random", "planner", "--deals", 100, "--plot", tmp_path / "ladder.png"
    found = json.loads(shangyou("ladder", *arguments, "--json").out)
    best, middle, worst = ratings = found["ratings"]
    assert [rating["agent"] for rating in ratings] == ["planner", "greedy", "random"]
    assert best["elo_interval"][0] > middle["elo_interval"][1] > middle["elo"] > worst["elo_interval"][1]
    assert best["score"] == pytest.approx(-(found["pairs"][1]["score"] + found["pairs"][2]["score"]) / 3)
    assert (tmp_path / "ladder.png").read_bytes().startswith(b"\x89PNG")
    assert "new .png" in shangyou("ladder", *arguments).err and "2 to" in shangyou("ladder", "guandan", "greedy").err


def test_bench_times_trained_play(shangyou, monkeypatch):
    for name, value in {"DEALS": 4, "TABLES": (), "GPU_GROUP_TABLES": 64}.items():
        monkeypatch.setattr(f"cluster.bench.self_play.{name}", value)
    figures = json.loads(shangyou("bench", "--only", "self-play", "--json").out)["figures"]
    assert figures[0]["name"] == "guandan features in trained play" and len(figures) == 6
    assert all(figure["value"] > 0 for figure in figures)


def test_bench_sets_each_engine_beside_a_peer(shangyou):
    figures = json.loads(shangyou("bench", "--only", "engines", "--seconds", 0.01, "--json").out)["figures"]
    assert [figure["peer"][:4] for figure in figures] == ["Open", "Open", "Open", "DouZ"]
    assert all(figure["ratio"] == figure["value"] / figure["peer_value"] > 0 for figure in figures)
