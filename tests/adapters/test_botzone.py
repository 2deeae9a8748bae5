import io
import json
import subprocess
from functools import partial

import numpy as np
import pytest

from cardkit.errors import InputError
from cluster import load_agent
from cluster.adapters.botzone.doudizhu import DoudizhuBot
from cluster.adapters.botzone.exchange import KEEP_RUNNING, LONGEST_LINE, Exchange
from cluster.adapters.botzone.guandan import GuandanBot
from cluster.adapters.botzone.guandan_cards import read_move
from cluster.runtime.programs import SHANGYOU
from experiments.botzone_games import Seat, play_doudizhu, play_games
from guandan_env.spelling import spell


@pytest.mark.parametrize("agent", ["random", "pretrained"])
def test_whole_games_have_no_illegal_answer(game, agent):
    seen = play_games(game.name, load_agent(game.name, agent), 25, restarts=0.03)
    wanted = {"guandan": ["Tribute", "Return", "claims", "StraightFlush"], "doudizhu": ["Bid", "Straight"]}
    assert all(seen[kind] for kind in wanted[game.name])


def test_the_command_answers_alike_restarted_or_kept_running():
    rng = np.random.default_rng(0)
    seats = [Seat(partial(DoudizhuBot, load_agent("doudizhu", "planner")), rng, 0) for _ in range(3)]
    play_doudizhu(seats, rng)
    requests, responses = seats[0].story.values()
    lines = [{"requests": requests[:2], "responses": responses[:1], "time_limit": ""}, *requests[2:]]
    command, text = [*SHANGYOU, "bot", "botzone", "doudizhu", "--agent", "planner"], "\r\n".join(map(json.dumps, lines))
    printed = subprocess.check_output(command, input=text, text=True).splitlines()
    assert [json.loads(line)["response"] for line in printed[::2]] == responses[1:]
    assert set(printed[1::2]) == {KEEP_RUNNING}
    assert subprocess.check_output([*command, "--once"], input=text, text=True).splitlines() == printed[:1]


@pytest.mark.parametrize("wings", [[8, 12], [8, 9, 12, 13]])
def test_a_winged_shuttle_is_read_and_only_bombed(wings):
    own = [*range(16, 24), 24, 25, 28, 29, 32, 33, 36, 40, 44]  # two higher fours, with wings to spare
    request = {"own": own, "publiccard": [0, 1, 2], "landlord": 0, "pos": 1, "finalbid": 3}
    line = json.dumps(request | {"history": [[], [*range(8), *wings]]})
    bots = (Exchange(partial(DoudizhuBot, load_agent("doudizhu", "random", seed))) for seed in range(20))
    assert {tuple(json.loads(bot.respond(line))["response"]) for bot in bots} == {
        (),
        (16, 17, 18, 19),
        (20, 21, 22, 23),
    }


@pytest.mark.parametrize("level", ["0", "10", "T"])
def test_a_tribute_is_not_a_wild_whichever_way_ten_is_spelled(level):
    known = {"level": level, "tribute": 1, "first": 1, "last": 0}
    hand = [36, 0, *range(4, 29)]  # the heart ten, an ace, and low cards
    requests = [
        {"stage": "deal", "deliver": hand, "your_id": 0, "global": known},
        {"stage": "tribute", "global": known},
    ]
    bot = Exchange(partial(GuandanBot, load_agent("guandan", "greedy")))
    assert bot.respond(json.dumps({"requests": requests, "responses": [[]]})) == '{"response": [0]}'


def test_a_flat_request_with_a_level_for_each_team_is_read():
    known = {"level": ["2", "0"], "tribute": 1, "first": 1, "last": 0}
    requests = [
        {"stage": "deal", "deliver": [36, 0, *range(4, 29)], "your_id": 0, **known},
        {"stage": "tribute", **known},
    ]
    bot = Exchange(partial(GuandanBot, load_agent("guandan", "greedy")))
    assert bot.answer(json.dumps({"requests": requests, "responses": [[]]})) == [0]


def test_a_wild_may_be_claimed_by_a_cards_name():
    heart_two, spade_ten = 4, 38
    by_id, by_name = (read_move([[spade_ten, heart_two], claim], 0) for claim in ([spade_ten, 37], ["s0", "d0"]))
    assert by_id == by_name and spell(by_name)[:2] == ("Pair", "T")


@pytest.mark.parametrize(
    "line",
    ["nonsense", "[]", "7", "{}", '{"requests": []}', '{"own": [99], "bid": []}', '{"history": [[], []]}', "[" * 10**5],
    ids=range(8),
)
@pytest.mark.parametrize("bot", [DoudizhuBot, GuandanBot])
def test_a_bad_request_is_an_input_error(bot, line):
    with pytest.raises(InputError):
        Exchange(partial(bot, None)).respond(line)


def test_an_endless_line_is_refused():
    with pytest.raises(InputError, match="limit"):
        Exchange(partial(DoudizhuBot, None)).run(io.BytesIO(b" " * (LONGEST_LINE + 2)), io.StringIO(), True)
