"""How long the table takes to answer a person's move, over HTTP, with the agents' replies included."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import httpx
import numpy as np
import typer

from cluster.games import GAMES
from cluster.runtime.programs import SHANGYOU, Program


def time_moves(client: httpx.Client, game: str, deals: int) -> list[float]:
    """The person plays the first hint."""
    view, seconds = client.post("tables", json={"game": game}).json(), []
    table = f"tables/{view['table']}"
    while view["deal"] <= deals:
        step = {"deal": view["deal"], "step": view["scenes"][-1]["step"]}
        if view["scenes"][-1]["scores"]:
            view = client.post(f"{table}/deals", json=step).json()
            continue
        hint, began = client.post(f"{table}/hints", json=step).json()[0], perf_counter()
        view = client.post(f"{table}/moves", json=step | {key: hint[key] for key in ("type", "rank", "cards")}).json()
        seconds.append(perf_counter() - began)
    return seconds


def main(deals: int = 30) -> None:
    command = *SHANGYOU, "play", "--port", 0, "--records"
    with TemporaryDirectory() as folder, Program(Path(folder, "log"), *command, folder) as server:
        server.wait_for_output("until Ctrl-C")
        with httpx.Client(base_url=re.findall(r"http://\S+", server.output)[0] + "api/", trust_env=False) as client:
            for game in GAMES:
                times = 1000 * np.array(time_moves(client, game, deals))
                print(f"{game}: {len(times)} moves, median {np.median(times):.1f} ms, slowest {times.max():.0f} ms")


if __name__ == "__main__":
    typer.run(main)
