"""Commands that play on, or host, other people's protocols."""

import asyncio
import json
import re
import sys
from typing import Annotated

from typer import Argument, Option

from cardkit.errors import InputError
from cluster import load_agent
from cluster.cli.options import AGENT_HELP, GameName, Json, Rules


def njupt(
    url: Annotated[str, Option(help="Such as ws://127.0.0.1:23456/game/NAME")],
    agent: Annotated[str, Option(help=AGENT_HELP)] = "pretrained",
    room: Annotated[str | None, Option(metavar="new|NUMBER", help="On OpenGuanDan, the room to open or join")] = None,
    seat: Annotated[int | None, Option(min=0, max=3, help="In that room [default: any]")] = None,
    matches: Annotated[int | None, Option(min=1, help="For a new room [default: 1]")] = None,
) -> None:
    """Play Guandan on a server of the NJUPT contest, or of its successor OpenGuanDan."""
    from cluster.adapters.njupt import Player
    from cluster.adapters.njupt.client import play_at
    from cluster.adapters.njupt.rooms import Guest

    if (room is None and seat is not None) or (room != "new" and matches):
        raise InputError("--seat needs a --room, and --matches needs --room new")
    if room is None:
        play_at(url, Player(agent))
    elif re.fullmatch("new|[0-9]{1,9}", room):
        play_at(url, Guest(Player(agent), None if room == "new" else int(room), seat, matches or 1))
    else:
        raise InputError(f"--room takes new or a room's number, not {room!r}")


def botzone(
    name: GameName,
    agent: Annotated[str, Option(help=AGENT_HELP)] = "pretrained",
    once: Annotated[bool, Option("--once", help="Answer one line and exit, without asking to be kept running")] = False,
    url: Annotated[str | None, Option(help="Poll this address of a local AI instead")] = None,
    matches: Annotated[int | None, Option(min=1, help="With --url, stop after so many [default: never]")] = None,
) -> None:
    """Answer Botzone's requests, from the site or from standard input."""
    from cluster.adapters.botzone import local_ai
    from cluster.adapters.botzone.doudizhu import DoudizhuBot
    from cluster.adapters.botzone.exchange import Bot, Exchange
    from cluster.adapters.botzone.guandan import GuandanBot

    if (url and once) or (matches and not url):
        raise InputError("--once is for standard input, and --matches for --url")
    player = load_agent(name, agent)

    def new_bot() -> Bot:
        return GuandanBot(player) if name == "guandan" else DoudizhuBot(player)

    if url:
        local_ai.play_at(url, new_bot, matches)
    else:
        Exchange(new_bot).run(sys.stdin.buffer, sys.stdout, keep_running=not once)


def referee(
    seats: Annotated[
        list[str] | None,
        Argument(
            metavar="[SEAT SEAT SEAT SEAT]",
            help="For each seat an agent, or `client` [default: four clients]",
        ),
    ] = None,
    matches: Annotated[int, Option(min=1, help="Under `cardplay` rules a match is one deal")] = 1,
    rules: Rules = None,
    seed: Annotated[int | None, Option(min=0, help="Seeds the deals [default: unpredictable]")] = None,
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 23456,
    timeout: Annotated[float, Option(min=0.1, help="Seconds for a client to answer before it loses its seat")] = 30,
    as_json: Json = False,
) -> None:
    """Host a Guandan table for clients of the NJUPT contest's protocol."""
    from cluster.adapters.njupt.referee import Referee
    from guandan_env.game import GAME

    seats = seats or ["client"] * GAME.seats
    if len(seats) != GAME.seats:
        raise InputError(f"give all {GAME.seats} seats or none, not {len(seats)}")
    agents = [None if name == "client" else load_agent(GAME.name, name, seat) for seat, name in enumerate(seats)]
    result = asyncio.run(Referee(agents, GAME.rules(rules), seed, timeout).host(host, port, matches))
    if as_json:
        print(json.dumps(result))
        return
    for side, name in enumerate(("Seats 0 and 2", "Seats 1 and 3")):
        print(f"{name} won {result['matches_won'][side]} match(es) and {result['deals_won'][side]} deal(s)")
    for fault in result["faults"]:
        print("Seat {seat} {fault}, and the greedy bot finished for it".format(**fault))
