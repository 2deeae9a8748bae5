import asyncio
import json
from types import SimpleNamespace

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from cardkit.errors import InputError
from cluster import load_agent
from cluster.adapters.njupt import Player
from cluster.adapters.njupt.client import play_at
from cluster.adapters.njupt.referee import Referee
from cluster.adapters.njupt.rooms import Guest
from experiments.processes import free_port
from guandan_env.game import GAME

PLANNER = load_agent("guandan", "planner")


def host(agents, *clients, rules="cardplay", matches=1, patience=30):
    """Each client is a coroutine function of the URL. They start in order."""

    async def run():
        port = free_port()
        referee = asyncio.create_task(Referee(agents, GAME.rules(rules), 1, patience).host("127.0.0.1", port, matches))
        await asyncio.sleep(0.1)
        await asyncio.gather(*(client(f"ws://127.0.0.1:{port}/game/test") for client in clients))
        return await referee

    return asyncio.run(asyncio.wait_for(run(), 120))


def client(player, before_answering=(), heard=None):
    async def play(url):
        async with connect(url, max_size=None, proxy=None) as socket:
            async for text in socket:
                if heard is not None:
                    heard.append(json.loads(text))
                if (index := player.handle(json.loads(text))) is not None:
                    for answer in (*before_answering, json.dumps({"actIndex": index})):
                        await socket.send(answer)

    return play


def spying(seen):
    def choose(choices):
        if len(choices.moves) > 1:
            state, moves = choices.observe()
            seen.append((state.tolist(), sorted(moves.tolist())))
        return PLANNER.choose(choices)

    return SimpleNamespace(choose=choose)


def test_a_player_sees_over_the_wire_exactly_what_it_would_at_the_table():
    at_table, on_wire, heard = [], [], []
    expected = host([PLANNER, spying(at_table), PLANNER, PLANNER], rules="official", matches=3)
    remote = client(Player(spying(on_wire)), heard=heard)
    assert host([PLANNER, None, PLANNER, PLANNER], remote, rules="official", matches=3) == expected
    assert on_wire == at_table
    stages = {"beginning", "tribute", "back", "anti-tribute", "play", "episodeOver", "gameOver", "gameResult"}
    assert {message["stage"] for message in heard} == stages
    assert {message["stage"] for message in heard if message["type"] == "act"} == {"play", "tribute", "back"}


def test_the_bundled_client_plays_to_the_result():
    found = host(
        [None, *[load_agent("guandan", "random")] * 3],
        lambda url: asyncio.to_thread(play_at, url, Player("planner")),
        matches=5,
    )
    assert not found["faults"] and found["deals_won"][0] >= 4


def test_bad_answers_are_passed_over():
    bad = [
        "{",
        "[]",
        '{"actIndex": -1}',
        '{"actIndex": 99999}',
        '{"actIndex": true}',
        '{"actIndex": "0"}',
        b"\xff",
        "[" * 4000,
    ]
    assert host([None, PLANNER, PLANNER, PLANNER], client(Player(PLANNER), bad)) == host([PLANNER] * 4)


@pytest.mark.parametrize(
    ("answers", "fault"),
    [([], "no valid answer"), (["?"] * 10, "bad answers"), (["?" * 5000], "connection"), (None, "connection")],
)
def test_a_client_that_fails_loses_its_seat_and_the_table_goes_on(answers, fault):
    async def misbehave(url):
        async with connect(url, max_size=None, proxy=None) as socket:
            while json.loads(await socket.recv())["type"] != "act":
                pass
            if answers is not None:
                for answer in answers:
                    await socket.send(answer)
                with pytest.raises(ConnectionClosed):
                    await socket.recv()

    found = host([PLANNER, None, PLANNER, PLANNER], misbehave, patience=1, matches=2)
    assert sum(found["deals_won"]) == 2 and found["faults"][0]["seat"] == 1 and fault in found["faults"][0]["fault"]


def test_a_web_page_gets_no_seat():
    async def page_then_bot(url):
        with pytest.raises(InvalidStatus, match="403"):
            await connect(url, origin="https://example.com", proxy=None)
        await client(Player(PLANNER))(url)

    assert not host([None, PLANNER, PLANNER, PLANNER], page_then_bot)["faults"]


def test_captured_traffic_is_understood(conformance_lines):
    player, chosen = Player(PLANNER), set()
    for message in conformance_lines("njupt-messages.jsonl.gz"):
        index = player.handle(message)
        assert (index is None) == (message["type"] == "notify")
        if index is not None:
            chosen.add(message["actionList"][index][0])
    assert {"PASS", "Single", "Pair", "ThreeWithTwo"} <= chosen


def act(hand, actions, **more):
    levels = dict.fromkeys(("selfRank", "oppoRank", "curRank"), "2")
    trick = {"curPos": -1, "curAction": "[None, None, None]", "greaterPos": -1, "greaterAction": "[None, None, None]"}
    rests = [{"rest": len(hand), "playArea": {"actIndex": 0}}] * 4
    return (
        {"type": "act", "stage": "play", "handCards": hand, "publicInfo": rests, "actionList": actions}
        | levels
        | trick
        | more
    )


def test_a_play_that_the_server_leaves_out_is_made_in_other_suits():
    for listed in ("S4", "D4"):
        actions = [["PASS"] * 3, ["Single", "9", ["S9"]], ["Single", "4", [listed]]]
        message = act(["S4", "D4", "S9"], actions, greaterPos=3, greaterAction="['Single', '3', ['C3']]")
        assert Player("greedy").handle(message) == 2


@pytest.mark.parametrize("name", [["Bomb", "JOKER"], ["FourKings", "B"]])
def test_four_jokers_go_by_either_name(name):
    jokers = ["SB", "SB", "HR", "HR"]
    message = act(
        jokers, [["PASS"] * 3, [*name, jokers]], greaterPos=3, greaterAction=["Bomb", "A", ["SA", "SA", "CA", "CA"]]
    )
    assert Player("greedy").handle(message) == 1


def test_a_message_that_makes_no_sense_is_an_error():
    with pytest.raises(InputError, match="cannot follow"):
        Player("greedy").handle({"type": "act", "stage": "play"})


def test_a_guest_opens_a_room_and_sends_the_actions_themselves():
    heard = []
    host([PLANNER, None, PLANNER, PLANNER], client(Player(PLANNER), heard=heard), rules="official")
    guest, player, kinds = Guest(Player(PLANNER), None, None, 3), Player(PLANNER), set()
    assert guest.greeting()["type"] == "CREATE_ROOM" and guest.greeting()["data"]["round"] == 3
    assert guest.answer({"type": "CREATE_ROOM", "code": 200, "data": {"roomId": 7, "userNum": 0}}) is None
    for message in heard:
        index, extra = player.handle(message), {}
        if message["type"] == "act" and message["stage"] != "play":  # as OpenGuanDan words these
            extra = {"tributePos": 2, "tribute": "SA"} if message["stage"] == "back" else {}
            message = {key: value for key, value in message.items() if key != "publicInfo"} | extra
        if reply := guest.answer(message):
            assert reply["data"] == {"roomId": 7, "player": 1, "act": message["actionList"][index], **extra}
            kinds.add(reply["type"])
    assert kinds == {"PLAY", "TRIBUTE", "PAYTRIBUTE"} and guest.is_last(heard[-1])
    with pytest.raises(InputError, match="refused"):
        guest.answer({"type": "JOIN_ROOM", "code": 400})
