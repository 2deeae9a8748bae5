"""The move server's speed and memory over HTTP, on mid-deal positions of self-play that it has not seen before."""

import asyncio
import json
import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import typer

from cardkit.game import OPENING, PLAYING, Game
from cardkit.jit import Record
from cardkit.tables import Tables
from cluster import load_agent
from cluster.games import GAMES, load_game
from cluster.runtime.programs import SHANGYOU, Program

BATCH, SINGLES_A_SECOND, CONNECTIONS = 256, 200, 16


def written_down(game: Game, table: Record) -> dict[str, Any]:
    start, me = game.notation.describe_start(table.start), int(table.turn)
    moves = [(int(move.seat), game.notation.spell(move)) for move in table.history[: table.length]]
    opened = np.count_nonzero(table.faced["stance"][: table.length] == OPENING)
    plays = [":".join(play) if play.cards else "pass" for _, play in moves[opened:]]
    position: dict[str, Any] = {"hand": " ".join(game.notation.hand_of(table, me)), "plays": plays}
    if not game.match:
        return position | {"bids": [int(bid.rank) for _, bid in moves[:opened]], "extra": start["extra"]}
    position |= {"level": start["level"], "seat": me}
    if not opened:
        return position
    levels, gifts = start["team_levels"][:: -1 if me % 2 else 1], [gift.cards for _, gift in moves[:opened]]
    return position | {"levels": levels, "previous": start["previous"], "tribute": gifts}


def mid_deal(game: Game, deals: int) -> list[dict[str, Any]]:
    """One position from each deal, at its first choice after half of the cards have been played."""
    tables, agent = (
        Tables.dealt(game, game.draw(game.rules(), deals, np.random.default_rng())),
        load_agent(game.name, "planner"),
    )
    half, found = tables.state["left"][0].sum() // 2 + 3, {}
    while len(choices := tables.advance()):
        for row in choices.rows[(choices.field("phase") == PLAYING) & (choices.field("left").sum(axis=1) <= half)]:
            if row not in found:
                found[row] = written_down(game, tables.state[row])
        choices.play(agent.choose(choices))
    return list(found.values())


def requests_of(game: str, positions: list[dict[str, Any]], size: int) -> Iterator[bytes]:
    for first in range(0, len(positions) - size + 1, size):
        body = json.dumps({"positions": positions[first : first + size], "top": 1}).encode()
        yield (
            f"POST /v1/{game}/moves HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )


async def send(port: int, requests: list[bytes], due: list[float]) -> list[float]:
    """Over one connection, and with little work of its own. A wait is counted from when its request was due."""
    (reader, writer), waits = await asyncio.open_connection("127.0.0.1", port), []
    for request, moment in zip(requests, due, strict=True):
        await asyncio.sleep(max(0, moment - perf_counter()))
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        assert b" 200 " in head and b'"error"' not in body, body[:500]
        waits.append(perf_counter() - moment)
    writer.close()
    return waits


async def singles(port: int, requests: list[bytes]) -> np.ndarray:
    """They arrive at random."""
    due = (perf_counter() + np.random.default_rng(0).exponential(1 / SINGLES_A_SECOND, len(requests)).cumsum()).tolist()
    lanes = (send(port, requests[lane::CONNECTIONS], due[lane::CONNECTIONS]) for lane in range(CONNECTIONS))
    return 1000 * np.concatenate(await asyncio.gather(*lanes))


def main(deals: int = 10_000, soak: int = typer.Option(0, help="Then so many more positions, for the memory")) -> None:
    with TemporaryDirectory() as folder, Program(Path(folder, "log"), *SHANGYOU, "serve", "--port", 0) as server:
        positions = {name: mid_deal(load_game(name), deals) for name in GAMES}
        server.wait_for_output("until Ctrl-C")
        port, process = int(re.findall(r":(\d+)/", server.output)[0]), psutil.Process(server.process.pid)
        for thread in process.threads():
            psutil.Process(thread.id).cpu_affinity(process.cpu_affinity()[-1:])
        batches = {}
        for name, own in positions.items():
            batches[name], began = list(requests_of(name, own[2000:], BATCH)), perf_counter()
            asyncio.run(send(port, batches[name], [0] * len(batches[name])))
            print(f"{name}: {BATCH * len(batches[name]) / (perf_counter() - began):,.0f} positions a second in batches")
            median, slow = np.percentile(asyncio.run(singles(port, list(requests_of(name, own[:2000], 1)))), [50, 99])
            print(f"{name}: singly, a median of {median:.1f} ms, and 99% within {slow:.1f} ms", flush=True)
        mixed = cycle(request for pair in zip(*batches.values(), strict=False) for request in pair)
        for part in range(1, 6 if soak else 0):
            asyncio.run(send(port, requests := list(islice(mixed, soak // 5 // BATCH + 1)), [0] * len(requests)))
            print(f"{process.memory_info().rss / 1e6:.0f} MB after {part * soak // 5:,} more", flush=True)


if __name__ == "__main__":
    typer.run(main)
