"""What the prover is worth: proved wins that are lost, and each margin against the network alone."""

from collections import Counter

import numpy as np
import typer

from cardkit.game import NOBODY, PASS, Game
from cardkit.tables import Tables
from cluster.agents.certainty import Margins, with_proofs
from cluster.agents.loading import find_checkpoint
from cluster.agents.neural import NeuralAgent
from cluster.games import load_game
from cluster.playing.duel import GAMES_AT_ONCE
from cluster.playing.results import Estimate

TRIED = [*(Margins(0, out) for out in (0, 0.03, 0.1, 0.35)), Margins(0.1, 0.35), Margins(100, 100)]
app = typer.Typer()


def _agent(name: str) -> tuple[Game, NeuralAgent]:
    return load_game(name), NeuralAgent.of(find_checkpoint(name, "pretrained"))


@app.command()
def lost(name: str, deals: int = 100_000, prover: bool = True) -> None:
    """Deals of `pretrained:win` in which a seat had a proved win on offer, and did not win."""
    (game, agent), rng, counts = _agent(name), np.random.default_rng(0), Counter[str]()
    agent = agent.copy_with_objective("win")
    for done in range(0, deals, GAMES_AT_ONCE):
        tables = Tables.dealt(game, game.draw(game.rules(), min(GAMES_AT_ONCE, deals - done), rng))
        proved_at = np.full((len(tables.rows), game.seats), NOBODY)  # the last move at which each seat had one
        while len(choices := tables.advance()):
            sure = choices.where(np.logical_or.reduceat(choices.bounds["least"] > 0, choices.offsets[:-1]))
            proved_at[sure.rows, sure.field("turn")] = sure.field("length")
            choices.play(choices.best((agent.assess if prover else agent.guess)(choices).preference))
        counts["with a proved win"] += (proved_at != NOBODY).any(axis=1).sum()
        for row, seat in np.argwhere((proved_at != NOBODY) & (tables.state["scores"] <= 0)):
            table = tables.state[row]
            later = table.history[proved_at[row, seat] + 1 : table.length]
            next_player = later["seat"][later["kind"] != PASS][0]
            is_partners = next_player != seat and table.teams[next_player] == table.teams[seat]
            counts["lost after the partner overtook" if is_partners else "lost otherwise"] += 1
    print(f"Of {deals:,} deals:", ", ".join(f"{count:,} {what}" for what, count in counts.items()))


def _play_on(tables: Tables, agent: NeuralAgent, has_prover: np.ndarray, margin: Margins) -> np.ndarray:
    """Until the deals end. `has_prover` is the team that does, at each table."""
    while len(choices := tables.advance()):
        guess = agent.guess(choices)
        sure = with_proofs(choices, guess, agent.objective, margin)
        is_theirs = tables.state["teams"][choices.rows, choices.field("turn")] == has_prover[choices.rows]
        choices.play(np.where(is_theirs, choices.best(sure.preference), choices.best(guess.preference)))
    return tables.state["scores"]


@app.command()
def margins(name: str, deals: int = 20_000) -> None:
    """The score that a side gains by the prover. Only the deals that it changes are played again, from there."""
    (game, agent), rng = _agent(name), np.random.default_rng(1)
    gains: dict[Margins, list[np.ndarray]] = {margin: [] for margin in TRIED}
    for _ in range(0, deals, GAMES_AT_ONCE):
        tables = Tables.dealt(game, game.draw(game.rules(), GAMES_AT_ONCE, rng))
        forks: dict[Margins, dict[tuple[int, int], np.ndarray]] = {margin: {} for margin in gains}
        while len(choices := tables.advance()):
            picks = choices.best((guess := agent.guess(choices)).preference)
            for margin, found in forks.items():
                differs = choices.best(with_proofs(choices, guess, "score", margin).preference) != picks
                for table, row in zip(tables.state[choices.rows[differs]], choices.rows[differs], strict=True):
                    found.setdefault((row, table.teams[table.turn]), table)
            choices.play(picks)
        for margin, found in forks.items():
            again, (rows, teams) = Tables.copying(game, list(found.values())), np.transpose(list(found))
            seats = again.state["turn"].copy()
            change = _play_on(again, agent, teams, margin)[again.rows, seats] - tables.state["scores"][rows, seats]
            in_side = (again.state["teams"] == teams[:, None]).sum(axis=1) if game.seats % 2 else 1  # both peasants
            gains[margin].append(np.bincount(rows, change * in_side, GAMES_AT_ONCE) / 2)
    for margin, parts in gains.items():
        print("{}: {:+.4f} ± {:.4f} a game".format(margin, *Estimate.of(np.concatenate(parts))))


if __name__ == "__main__":
    app()
