import json
import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from cardkit.errors import IllegalMoveError
from cardkit.game import PLAYING, Play
from cardkit.tables import Tables
from cardkit.text import WEAKNESSES
from cluster import load_agent
from cluster.games import GAMES, load_game
from cluster.runtime.programs import wait_until
from cluster.serving.table import room
from cluster.serving.table.play_api import play_api
from cluster.serving.table.replay_api import replay_api
from cluster.serving.table.room import Offer, Room
from cluster.serving.table.scenes import Stage
from cluster.serving.table.scorebook import Scorebook
from cluster.serving.table.sitting import Sitting, Stored
from cluster.serving.table.web import make_app
from cluster.storage import catalogue
from cluster.storage.catalogue import Catalogue
from cluster.storage.records import read_deal, read_deals, replay
from guandan_env.cards import store
from guandan_env.spelling import read_cards

DATA = Path(__file__).parents[1] / "data"
master = cache(lambda game: load_agent(game, "pretrained"))


def server_of(folder, bots=("planner", "greedy")):
    offers = {
        game: Offer({bot: load_agent(game, bot) for bot in bots}, master(game), list(load_game(game).presets))
        for game in GAMES
    }
    records, judges = Catalogue(folder), {game: ("pretrained", master(game)) for game in GAMES}
    apis = play_api(Room(offers, records, seed=1)), replay_api(records, judges)
    wait_until(lambda: records.is_complete, "the records to be read", every=0.01)
    return TestClient(make_app(apis), base_url="http://127.0.0.1:8000")


@pytest.fixture
def serve(tmp_path):
    return lambda *bots: server_of(tmp_path, *bots)


def at(view):
    return {"deal": view["deal"], "step": view["scenes"][-1]["step"]}


def play_by_hints(client, view, moves=1000):
    url = f"/api/tables/{view['table']}"
    while not view["scenes"][-1]["scores"] and (moves := moves - 1) >= 0:
        hint = client.post(f"{url}/hints", json=at(view)).json()[0]
        answer = client.post(f"{url}/moves", json=at(view) | {key: hint[key] for key in ("type", "rank", "cards")})
        assert answer.status_code == 200, answer.text
        view = answer.json()
    return view


def test_deals_follow_on_and_are_saved_and_tallied_by_seat(serve, game, tmp_path):
    lineup = ["greedy", "planner", "planner"][: game.seats - 1]
    client, asked = serve(), {"game": game.name, "name": "小明", "agents": lineup}
    view = client.post("/api/tables", json=asked).json()
    url, scores, records = f"/api/tables/{view['table']}", [], []
    assert client.post(f"{url}/deals", json=at(view)).status_code == 422
    for _ in range(2):
        ended = play_by_hints(client, view)
        scores.append(ended["scenes"][-1]["scores"][ended["seat"]])
        records.append(read_deal(tmp_path / ended["ending"]["record"], 0))
        assert list(map(len, ended["scenes"][-1]["hands"])) == ended["scenes"][-1]["left"]
        view = client.post(f"{url}/deals", json=at(ended)).json()
        assert not game.match or view["scenes"][0]["team_levels"] == ended["ending"]["team_levels"]
    won, lost = sum(score > 0 for score in scores), sum(score < 0 for score in scores)
    assert ended["tally"] == {"won": won, "lost": lost, "score": sum(scores)} and won + lost
    first, second = records
    assert replay(first).scores[0] == scores[0]
    assert second["previous"] == replay(first).order.tolist() if game.match else second["players"][1] == "person:小明"
    assert serve().post("/api/tables", json=asked).json()["tally"] == ended["tally"]
    assert not any(serve().post("/api/tables", json=asked | {"agents": lineup[::-1]}).json()["tally"].values())


@pytest.mark.parametrize(("name", "rules"), [("guandan", "official"), ("doudizhu", "app")])
def test_a_game_outlasts_the_server_at_every_step(serve, name, rules):
    client = serve()
    view = client.post("/api/tables", json={"game": name, "rules": rules}).json()
    url = f"/api/tables/{view['table']}"
    while view["deal"] < 3 and (view["deal"] < 2 or at(view)["step"] < 12):
        before, client = client.get(url).json(), serve()
        assert client.get(url).json() == before
        view = client.post(f"{url}/deals", json=at(view)).json() if view["ending"] else play_by_hints(client, view, 3)
    assert [table["table"] for table in serve().get("/api/lobby").json()["tables"]] == [view["table"]]
    assert serve(["greedy"]).get(url).json()["reason"] == "needs_agent"
    client.delete(url)
    assert serve().get(url).json()["reason"] == "gone"


def test_a_deal_that_was_not_saved_is_not_counted(tmp_path):
    client = server_of(tmp_path / "records")
    view = client.post("/api/tables", json={"game": "guandan"}).json()
    shutil.rmtree(tmp_path / "records")
    (tmp_path / "records").write_text("in the way")
    view = play_by_hints(client, view)
    assert view["is_at_risk"] and view["ending"]["record"] is None and not any(view["tally"].values())


def test_a_scene_does_not_change_with_the_hidden_cards(game, with_other_hidden_hands):
    tables = Tables.dealt(game, game.draw(game.rules(), 12, np.random.default_rng(2)))
    for _ in range(8):
        choices, other = tables.advance(skip_forced=False), with_other_hidden_hands(tables)
        is_playing = tables.state["phase"] == PLAYING
        other.state["start"]["deck"][is_playing, -3:] = tables.state["start"]["deck"][is_playing, -3:]  # face up by now
        for row in choices.rows:
            ours, theirs = (
                Stage(game, each.state[row], [tables.state[row].turn], np.random.default_rng(0)).scene()
                for each in (tables, other)
            )
            assert ours == theirs and sum(hand is not None for hand in ours["hands"]) == 1
            if ours["opening"] == "tribute":
                assert not ours["gifts"]
            if ours["opening"] == "return":
                assert {gift["type"] for gift in ours["gifts"]} == {"Tribute"}
        choices.play(choices.best(choices.rated_by("planner")))


def test_an_anti_tribute_shows_the_jokers_and_a_sweep_gives_the_losers_no_places():
    game = load_game("guandan")
    tables = Tables.dealt(game, game.draw(game.rules(), 200, np.random.default_rng(0)))
    dealt = [[game.notation.hand_of(table, seat).count("HR") for seat in range(4)] for table in tables.state]
    while len(choices := tables.advance()):
        choices.play(choices.best(choices.rated_by("greedy")))
    facts = list(map(game.notation.public_facts, tables.state))
    resisted = [(found["resisted"], jokers) for found, jokers in zip(facts, dealt, strict=True) if found["resisted"]]
    assert resisted and all(np.bincount(seats, minlength=4).tolist() == jokers for seats, jokers in resisted)
    assert [len(found["order"]) for found in facts] == np.where(
        (tables.state["left"] == 0).sum(axis=1) == 2, 2, 4
    ).tolist()


def rigged(tmp_path, hand, top=None):
    game, agents = load_game("guandan"), [load_agent("guandan", "greedy")] * 3
    stored = Stored(game="guandan", rules="official", lineup=["person:", *["greedy"] * 3])
    sitting = Sitting(stored, agents, Scorebook(Catalogue(tmp_path)), np.random.default_rng(0))
    sitting.deal()
    table = sitting._table
    store(table.hands[0], read_cards(f"{hand} {top or ''}"))
    table.top.kind = 0
    if top:
        table.top = game.notation.referee(table, Play("", "", top))
        table.top.seat = 3
    return sitting


def test_a_wild_is_declared_only_when_there_is_a_choice(tmp_path):
    claim = Play("", "", "S4 C5 S6 S7 H2")
    with pytest.raises(IllegalMoveError) as refusal:
        rigged(tmp_path, claim.cards).move(claim)
    assert [play[:2] for play in refusal.value.plays] == [("Straight", "3"), ("Straight", "4")]
    assert rigged(tmp_path, claim.cards, "S3 D4 D5 D6 D7").move(claim)[0]["trick"][-1]["rank"] == "4"


@pytest.mark.parametrize(
    ("cards", "top", "reason"),
    [
        ("S9 C9 D9 H9", "S6 C6 D6 H6 H6", "lesser_bomb"),
        ("S5 C5 D5 H5", "S6 C6 D6 H6", "too_low"),
        ("SA", "S6 C6 D6 H6", "needs_bomb"),
        ("SA CA", "S6", "other_type"),
    ],
)
def test_a_weak_play_is_refused_for_its_real_reason(tmp_path, cards, top, reason):
    with pytest.raises(IllegalMoveError) as refusal:
        rigged(tmp_path, cards, top).move(Play("", "", cards))
    assert refusal.value.reason == reason


def test_every_reason_has_its_words_in_both_languages():
    root = Path(__file__).parents[2]
    sources = "".join(
        path.read_text()
        for folder in ("cardkit", "guandan_env", "cluster/serving")
        for path in (root / folder).rglob("*.py")
    )
    reasons = {
        *re.findall(r'RefusalError\(\d+, "(\w+)"', sources),
        *re.findall(r'IllegalMoveError\(.+, "(\w+)"', sources),
        *WEAKNESSES,
    }
    words = (root / "cluster/serving/table/static/words.js").read_text()
    assert (
        len(reasons) > 12
        and [key for key in reasons if not re.search(rf'  {key}: \["[^"]+", "[^"]*[一-鿿]', words)] == []
    )


def test_a_refused_move_says_why_and_changes_nothing(serve):
    client = serve()
    view = client.post("/api/tables", json={"game": "guandan"}).json()
    url, hand = f"/api/tables/{view['table']}", view["scenes"][-1]["hands"][0]
    before = client.get(url).json()
    assert client.post(f"{url}/moves", json=at(view) | {"cards": [hand[5], hand[-1]]}).json()["reason"] == "not_a_play"
    assert "is not a card" in client.post(f"{url}/moves", json=at(view) | {"cards": ["<b>"]}).json()["detail"]
    for what in ("moves", "hints", "plans", "deals"):
        assert client.post(f"{url}/{what}", json={"deal": 1, "step": 99}).json()["reason"] == "moved_on"
    plan = client.post(f"{url}/plans", json=at(view)).json()
    assert sorted(card for play in plan for card in play) == sorted(hand)
    assert client.get(url).json() == before and client.get("/api/tables/other").status_code == 404


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"headers": {"Origin": "http://elsewhere.example"}}, 403),
        ({"headers": {"Origin": "http://127.0.0.1:9999"}}, 403),
        ({"headers": {"Host": "elsewhere.example:8000"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 403),
        ({"json": {"game": "guandan", "name": "x" * 5000}}, 413),
        ({"json": None, "content": iter([b"{}"])}, 413),
        ({"json": {"game": "guandan", "agents": ["runs/guandan"] * 3}}, 422),
        ({"json": {"game": "guandan", "name": "a\nb"}}, 422),
        (
            {
                "json": None,
                "content": rb'{"game": "guandan", "name": "\ud800"}',
                "headers": {"Content-Type": "application/json"},
            },
            422,
        ),
        ({"json": {"game": "chess"}}, 422),
        ({"headers": {"Origin": "http://127.0.0.1:8000"}}, 200),
    ],
)
def test_requests_are_screened(serve, options, status):
    answer = serve().post("/api/tables", **{"json": {"game": "guandan"}} | options)
    assert answer.status_code == status and "default-src 'self'" in answer.headers["Content-Security-Policy"]


def test_tables_are_bounded_and_only_idle_ones_are_cleared(serve, monkeypatch):
    monkeypatch.setattr(room, "MOST_TABLES", 2)
    client = serve()
    first, second, third = (client.post("/api/tables", json={"game": "doudizhu"}) for _ in range(3))
    assert third.status_code == 429
    monkeypatch.setattr(room, "IDLE_SECONDS", 0)
    play_by_hints(client, first.json(), 1)
    assert client.post("/api/tables", json={"game": "doudizhu"}).status_code == 200
    assert [client.get(f"/api/tables/{each.json()['table']}").status_code for each in (first, second)] == [200, 404]


def test_a_replay_shows_every_hand_and_marks_random_play_more_than_good_play(game, shangyou, tmp_path):
    shangyou("eval", game.name, "pretrained", "random", "--deals", 2, "--rules", "cardplay", "--record", tmp_path / "a")
    client, marks = server_of(tmp_path / "a"), {"pretrained": 0, "random": 0}
    for number, row in enumerate(read_deals(tmp_path / "a")):
        found = client.get("/api/deal", params={"file": "a", "row": number}).json()
        assert len(found["scenes"]) == len(row["moves"]) + 1 and found["scenes"][-1]["scores"] == row["scores"]
        cards = [card for hand in found["scenes"][0]["hands"] for card in hand]
        assert len(cards) == len(set(cards)) * (2 if game.match else 1) and len(set(cards)) == 54
        for opinion in found["opinions"]:
            marks[row["players"][opinion["seat"]]] += opinion["gravity"] >= 1
    assert marks["pretrained"] == 0 < marks["random"]
    assert [client.get("/api/deals").json()[key] for key in ("deals", "games")] == [2, 4]
    assert client.get("/api/deal?file=a&row=4").json()["reason"] == "bad_deal"


def test_the_list_skips_bad_files_finds_new_ones_and_reads_each_once(tmp_path, monkeypatch):
    for game in GAMES:
        shutil.copy(DATA / f"deals-1-{game}.parquet", tmp_path)
    (tmp_path / "empty.parquet").touch()
    client = server_of(tmp_path)
    before = client.get("/api/deals").json()
    assert before["unreadable"] == ["empty.parquet"]
    for deal in (client.get(f"/api/deals?game={game}").json()["listed"][-1] for game in GAMES):
        assert (
            client.get("/api/deal", params={key: deal[key] for key in ("file", "row")}).json()["game"] == deal["game"]
        )
    assert client.get("/api/deal", params={"file": str(DATA / "deals-1-guandan.parquet")}).status_code == 404

    view = play_by_hints(client, client.post("/api/tables", json={"game": "guandan", "name": "Zoë"}).json())
    for copy in range(11):
        shutil.copy(tmp_path / view["ending"]["record"], tmp_path / f"{copy}.parquet")
    wait_until(lambda: client.get("/api/deals?player=ZOË").json()["games"] == 12, "the new deals", 10)
    scores = [
        deal["scores"][0] for deal in client.get("/api/deals?order=best&result=won&game=doudizhu").json()["listed"]
    ]
    assert scores == sorted(scores, reverse=True) and min(scores) > 0

    wait_until((tmp_path / catalogue.KEPT_AS).exists, "the list to be kept", 10)
    opened, real = [], catalogue._list_rows
    monkeypatch.setattr(catalogue, "_list_rows", lambda path, time: opened.append(path.name) or real(path, time))
    assert server_of(tmp_path).get("/api/deals?player=zoë").json()["games"] == 12 and "0.parquet" not in opened


def test_self_play_is_replayed_from_its_run_directory(train_tiny):
    client = server_of(train_tiny(deals=30, record_share=1, tables=16, batch=64).path)
    deal = client.get("/api/deals").json()["listed"][0]
    assert "self-play" in client.get("/api/deal", params={"file": deal["file"]}).json()["players"][0]


def test_a_wrong_path_says_what_to_give_instead(shangyou, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text(json.dumps({}))
    for arguments, advice in (
        (["notes"], "give a Parquet file"),
        (["."], "record_share"),
        (["guandan"], "give a Parquet record"),
        ([], "finish one in `shangyou play`"),
    ):
        ended = shangyou("replay", *arguments)
        assert ended.status == 2 and advice in ended.err
