"""A review as two tables: a row for each move, and one for each player."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from cardkit.errors import InputError
from cardkit.game import Game
from cluster.agents.base import Assessor
from cluster.playing.results import Estimate
from cluster.playing.review import review_deals
from cluster.storage.files import replacing
from cluster.storage.records import Row, replay

FIGURES = "chance_to_win", "expected_score"


class Reviewer:
    def __init__(self) -> None:
        self.deals = 0
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(6))  # by player, as `_add_up` has them

    def moves_of(self, game: Game, agent: Assessor, rows: Sequence[Row]) -> pa.Table:
        finished = []
        for number, row in enumerate(rows, self.deals + 1):
            try:
                finished.append(replay(row))
            except InputError as error:
                raise InputError(f"deal {number}: {error}") from None
        found = review_deals(game, agent, finished)
        moves = pa.Table.from_pylist([move for row in rows for move in row["moves"]])
        deal, step = at = np.nonzero(np.arange(found.stakes.shape[1]) < [[len(row["moves"])] for row in rows])
        players, seat = np.array([row["players"] for row in rows], object), moves["seat"].to_numpy()
        cost, is_choice, is_mistake = found.cost[at], found.is_choice[at], found.is_mistake[at]
        best = {name: np.array(moves[name].to_pylist(), object) for name in ("type", "rank", "cards")}
        differs = is_choice & (found.best[at] != found.played[at])
        for place, move in zip(np.flatnonzero(differs), found.best_moves[at][differs], strict=True):
            best["type"][place], best["rank"][place], best["cards"][place] = game.notation.spell(move)
        self._add_up(players, deal * game.seats + seat, cost, is_choice, differs, is_mistake)
        first, self.deals = self.deals + 1, self.deals + len(rows)
        return pa.table(
            {
                "deal": first + deal,
                "move": 1 + step,
                "player": players[deal, seat],
                **{name: moves[name] for name in ("seat", "type", "rank", "cards")},
                "is_choice": is_choice,
                **{name: pa.array(found.played[name][at], from_pandas=True) for name in FIGURES},
                **{f"best_{name}": column for name, column in best.items()},
                "cost": cost,
                "chance_cost": found.chance_cost[at],
                "is_mistake": is_mistake,
            }
        )

    def _add_up(self, players: np.ndarray, places: np.ndarray, *columns: np.ndarray) -> None:
        """Each seat of each deal adds 1, its cost and the square of that, its choices, differences and mistakes."""
        cost, *counts = (np.bincount(places, column, players.size) for column in columns)
        for player, more in zip(players.flat, np.transpose([np.ones_like(cost), cost, cost**2, *counts]), strict=True):
            self._sums[player] += more

    def players(self) -> list[dict[str, Any]]:
        """The least costly first."""
        found = []
        for player, (deals, cost, squares, choices, differences, mistakes) in self._sums.items():
            mean = Estimate(cost / deals, np.sqrt(max(0, squares - cost**2 / deals) / deals / max(1, deals - 1)))
            found.append(
                {
                    "player": player,
                    "deals": int(deals),
                    "choices": int(choices),
                    "agreement": 1 - differences / max(1, choices),
                    "mistakes": int(mistakes),
                    "cost_per_deal": mean.mean,
                    "cost_per_deal_se": mean.se if deals > 1 else None,
                }
            )
        return sorted(found, key=lambda player: player["cost_per_deal"])


def as_text(name: str) -> str:
    """A spreadsheet would take some names for formulas or numbers, but none that begins with an apostrophe."""
    return name if name[:1].isalpha() and name.upper() not in ("TRUE", "FALSE") else f"'{name}"


@contextmanager
def writing(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """Give a function that adds rows to a Parquet or CSV file, which appears whole at the end."""
    writers: list[pq.ParquetWriter] = []

    def as_parquet(rows: pa.Table) -> None:
        writers[:] = writers or [pq.ParquetWriter(partial, rows.schema, compression="zstd")]
        writers[0].write_table(rows)

    def as_csv(rows: pa.Table) -> None:
        names = pa.array(map(as_text, rows["player"].to_pylist()))
        with partial.open("ab") as file:
            is_first = file.tell() == 0
            file.write(BOM_UTF8 if is_first else b"")  # without it, Excel misreads Chinese
            rows = rows.set_column(rows.column_names.index("player"), "player", names)
            csv.write_csv(rows, file, csv.WriteOptions(include_header=is_first))

    with replacing(path) as partial:
        partial.unlink(missing_ok=True)
        yield as_csv if path.suffix.lower() == ".csv" else as_parquet
        for writer in writers:
            writer.close()
