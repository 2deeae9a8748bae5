"""Deals as Parquet, a row for each. docs/records.md gives the schema."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING, Game, Play
from cardkit.jit import Record
from cardkit.tables import Tables
from cluster.games import load_game
from cluster.storage.checkpoint import check_format
from cluster.storage.files import check_readable, is_directory, is_present, list_names, replacing

FORMAT = 2
COLUMNS = {"format", "game", "players", "rules", "hands", "moves", "scores"}
Row = Mapping[str, Any]


def describe_deal(game: Game, table: Record, players: Sequence[str]) -> Row:
    moves = table.history[: table.length]
    return {
        "format": FORMAT,
        "game": game.name,
        "players": list(players),
        **game.notation.describe_start(table.start),
        "moves": [
            {"seat": seat, **game.notation.spell(move)._asdict()}
            for seat, move in zip(moves["seat"].tolist(), moves, strict=True)
        ],
        "scores": table.scores.tolist(),
    }


@contextmanager
def recording(path: Path) -> Iterator[Callable[[Sequence[Row]], None]]:
    """Give a function that adds deals to a new file, which appears whole at the end."""
    if is_present(path):
        raise InputError(f"{path} exists already; records go to a new file")
    with replacing(path) as partial, ExitStack() as stack:
        file, writer = stack.enter_context(partial.open("wb")), None

        def write(rows: Sequence[Row]) -> None:
            nonlocal writer
            deals = pa.Table.from_pylist(list(rows))
            writer = writer or stack.enter_context(pq.ParquetWriter(file, deals.schema, compression="zstd"))
            writer.write_table(deals)

        yield write


@contextmanager
def reading(path: Path) -> Iterator[pq.ParquetFile]:
    advice = "give a Parquet file from `play`, `eval --record` or `import`, a folder of them, or a run directory"
    check_readable(path)
    try:
        with pq.ParquetFile(path) as file:
            if missing := COLUMNS - set(file.schema_arrow.names):
                raise InputError(f"{path} is not a record of deals: it lacks {', '.join(sorted(missing))}")
            yield file
    except (OSError, pa.ArrowException):
        raise InputError(f"{path} is damaged, or is not a record of deals; {advice}") from None


def read_deals(path: Path) -> Iterator[Row]:
    with reading(path) as file:
        for batch in file.iter_batches(1024):
            for row in batch.to_pylist():
                check_format(path, row["format"], FORMAT)
                yield row


def list_record_names(directory: Path) -> list[str]:
    """Return the Parquet files in `directory` and in its records/ subdirectory, as relative paths."""
    nested = list_names(directory / "records", "*.parquet") if is_directory(directory / "records") else []
    return list_names(directory, "*.parquet") + [f"records/{name}" for name in nested]


def record_files(path: Path) -> list[Path]:
    """A file, or those of a folder in order of name. A run directory has its own in records/."""
    if not is_present(path):
        raise InputError(f"there is no {path}; give a Parquet record of deals, a folder of them, or a run directory")
    return sorted(path / name for name in list_record_names(path)) if is_directory(path) else [path]


def read_deal(path: Path, index: int) -> Row:
    """Only its own row group is read."""
    with reading(path) as file:
        for group in range(file.num_row_groups):
            if index < (rows := file.metadata.row_group(group).num_rows):
                (row,) = file.read_row_group(group).slice(index, 1).to_pylist()
                check_format(path, row["format"], FORMAT)
                return row
            index -= rows
    raise InputError(f"{path} has no such deal")


@cache
def _pack(name: str) -> np.ndarray:
    game = load_game(name)
    return np.sort(game.draw(game.rules(), 1, np.random.default_rng(0))["deck"])


def deal_out(game: Game, starts: np.ndarray) -> Tables:
    if (np.sort(starts["deck"]) != _pack(game.name)).any():
        raise InputError("the hands are not one whole pack")
    return Tables.dealt(game, starts)


def check_ending(table: Record, scores: Sequence[float] | None) -> None:
    if table["phase"] != OVER:
        raise InputError(f"the deal is cut short: it ends with seat {table.turn} on turn")
    if scores is not None and list(scores) != table["scores"].tolist():
        raise InputError(f"the scores are wrong: the moves give {table.scores.astype(int).tolist()}")


def _check_turns(seats: list[int], turns: list[int]) -> None:
    for number, (seat, due) in enumerate(zip(seats, turns, strict=False), 1):
        if seat != due:
            raise InputError(f"move {number} of the record cannot have happened: it is seat {due}'s turn")


def replay(row: Row) -> Record:
    """Play a recorded deal again through the referee. Gives the table at its end."""
    game = load_game(row["game"])
    try:
        starts, seats = game.notation.read_start(row), [move["seat"] for move in row["moves"]]
        claims = [Play(str(move["type"]), str(move["rank"]), str(move["cards"])) for move in row["moves"]]
        scores = list(row["scores"])
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"the record's deal cannot be read: {error}") from None
    tables = deal_out(game, starts)
    table, made = tables.state[0], 0
    while made < len(claims):
        if table["phase"] == PLAYING and (made := made + game.notation.follow(table, claims[made:])) == len(claims):
            break
        try:
            tables.play(tables.rows, game.notation.referee(table, claims[made])[None])
        except InputError as error:  # a move out of turn, here or earlier, would be the cause
            due = [] if table["phase"] == OVER else [table["turn"]]
            _check_turns(seats, table["history"]["seat"][:made].tolist() + due)
            raise InputError(f"move {made + 1} of the record cannot have happened: {error}") from None
        made += 1
    _check_turns(seats, table["history"]["seat"][:made].tolist())
    check_ending(table, scores)
    return table
