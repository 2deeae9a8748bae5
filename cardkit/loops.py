"""The loops over many tables. Each is compiled around a game's function for one table.

They work on `tables[rows]`. The candidates of `rows[i]` are `moves[offsets[i]:offsets[i + 1]]`.
"""

from collections.abc import Callable

import numpy as np

from cardkit.jit import Record, loop

# A game's functions for one table. Each fills its last arguments.
BeginDeal = Callable[[Record], None]
MakeMove = Callable[[Record, Record], None]
ListOptions = Callable[[Record, np.ndarray, np.ndarray], int]  # (table, scratch, moves) -> how many
DescribeChoice = Callable[[Record, np.ndarray, np.ndarray, np.ndarray], None]  # (table, moves, state, features)
DescribeOne = Callable[[Record, np.ndarray], None]  # (a table or a move, its features)
RateMoves = Callable[[Record, np.ndarray, np.ndarray], None]  # (table, moves, ratings)

# The loops, whose arguments are named below.
Apply = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
Describe = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
Advance = Callable[[np.ndarray, np.ndarray, bool], tuple[np.ndarray, np.ndarray]]
Observe = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
Rate = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
Bound = Rate  # it fills a `BOUNDS` for each candidate
Probe = Callable[..., tuple[float, int]]

USUAL_CANDIDATES = 32  # for a table; room that is not written to costs nothing


def beginning(begin_deal: BeginDeal) -> Apply:
    def begin(tables: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> None:
        for index, row in enumerate(rows):
            tables[row].start = starts[index]
            begin_deal(tables[row])

    return loop(begin, around=begin_deal)


def advancing(list_options: ListOptions, make_move: MakeMove, move: np.dtype, most: int, scratch: np.dtype) -> Advance:
    """`list_options(table, scratch, moves)` gets room for `most` entries in both arrays."""

    def fill(
        tables: np.ndarray, rows: np.ndarray, skip_forced: bool, notes: np.ndarray, free: np.ndarray, counts: np.ndarray
    ) -> tuple[int, int]:
        """Returns the rows that it had room for, and the moves that they have."""
        room = len(free)
        for index, row in enumerate(rows):
            if len(free) < most:
                return index, room - len(free)
            found = list_options(tables[row], notes, free)
            while found == 1 and skip_forced:
                make_move(tables[row], free[0])
                found = list_options(tables[row], notes, free)
            counts[index], free = found, free[found:]
        return len(rows), room - len(free)

    compiled = loop(fill, around=list_options)

    def advance(tables: np.ndarray, rows: np.ndarray, skip_forced: bool) -> tuple[np.ndarray, np.ndarray]:
        notes, moves = np.empty(most, scratch), np.empty(USUAL_CANDIDATES * len(rows) + most, move)
        counts = np.empty(len(rows), np.int64)
        done, used = compiled(tables, rows, skip_forced, notes, moves, counts)
        if done == len(rows):
            return moves[:used], counts
        more, counts[done:] = advance(tables, rows[done:], skip_forced)
        return np.concatenate((moves[:used], more), dtype=move), counts

    return advance


def playing(make_move: MakeMove) -> Apply:
    def play(tables: np.ndarray, rows: np.ndarray, moves: np.ndarray) -> None:
        for index, row in enumerate(rows):
            make_move(tables[row], moves[index])

    return loop(play, around=make_move)


def observing(describe_choice: DescribeChoice) -> Observe:
    def observe(
        tables: np.ndarray,
        rows: np.ndarray,
        offsets: np.ndarray,
        moves: np.ndarray,
        states: np.ndarray,
        features: np.ndarray,
    ) -> None:
        for index, row in enumerate(rows):
            own = slice(offsets[index], offsets[index + 1])
            describe_choice(tables[row], moves[own], states[index], features[own])

    return loop(observe, around=describe_choice)


def describing(describe: DescribeOne) -> Describe:
    """For the hidden hands of tables, or for moves of their histories."""

    def describe_each(records: np.ndarray, rows: np.ndarray, features: np.ndarray) -> None:
        for index, row in enumerate(rows):
            describe(records[row], features[index])

    return loop(describe_each, around=describe)


def rating(rate_moves: RateMoves) -> Rate:
    def rate(tables: np.ndarray, rows: np.ndarray, offsets: np.ndarray, moves: np.ndarray, ratings: np.ndarray) -> None:
        for index, row in enumerate(rows):
            own = slice(offsets[index], offsets[index + 1])
            rate_moves(tables[row], moves[own], ratings[own])

    return loop(rate, around=rate_moves)
