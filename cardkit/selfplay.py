"""The one engine call of a self-play step. It visits each table once, and leaves each with a choice."""

from collections.abc import Callable
from functools import cache

import numpy as np

from cardkit.conduct import is_critical_bomb
from cardkit.game import OVER, PLAYING, View, Words, record
from cardkit.jit import kernel, loop
from cardkit.loops import BeginDeal, DescribeChoice, DescribeOne, ListOptions, MakeMove, observing


@cache
def build_step_dtype(seats: int) -> np.dtype:
    """Return the record that a step writes for each table besides the features."""
    return record(
        seat="i1",
        is_opening="?",  # a bid or a gift
        seen="i2",  # the moves before it
        options="i4",
        stake="f4",
        # The remaining fields are the outcome of the table's previous choice.
        scores=("f4", seats),  # if the deal then ended
        decisions="i2",  # of that whole deal, or 0 if it goes on
        is_critical_bomb="?",
    )


@kernel
def gather_moves(moves: np.ndarray, infos: np.ndarray, action_indices: np.ndarray, chosen: np.ndarray) -> None:
    """Copy each table's selected move from the concatenated `moves` into `chosen`."""
    offset = 0
    for table in range(len(chosen)):
        chosen[table] = moves[offset + action_indices[table]]
        offset += infos[table].options


def viewing(
    begin_deal: BeginDeal, list_options: ListOptions, make_move: MakeMove, describe_hidden: DescribeOne
) -> Callable[[Words, DescribeChoice], View]:
    """Makes a game's views, each from its own way to describe a choice."""

    def view(words: Words, describe_choice: DescribeChoice) -> View:
        step = _stepping(begin_deal, list_options, make_move, describe_choice, describe_hidden)
        return View(words, observing(describe_choice), step)

    return view


def _stepping(
    begin_deal: BeginDeal,
    list_options: ListOptions,
    make_move: MakeMove,
    describe_choice: DescribeChoice,
    describe_hidden: DescribeOne,
) -> Callable[..., tuple[int, int, int]]:
    def step(
        tables: np.ndarray,
        chosen: np.ndarray,  # a move for each table
        infos: np.ndarray,  # this and the next two get a row for each table's new choice
        states: np.ndarray,
        hidden: np.ndarray,  # of no words, if there is no critic
        moves: np.ndarray,  # this and the next get a row for each candidate
        features: np.ndarray,
        starts: np.ndarray,  # deals to begin, one for each table at least
        finished: np.ndarray,  # gets the tables whose deals end, unless it is empty
        notes: np.ndarray,  # as long as a choice can have candidates
    ) -> tuple[int, int, int]:
        """Returns the tables that it had room for, their candidates, and the deals that it began."""
        used = dealt = 0
        for index in range(len(tables)):
            table, info, free = tables[index], infos[index], moves[used:]
            if len(free) < len(notes):
                return index, used, dealt
            move = chosen[index]
            info.decisions = options = 0
            while options < 2:
                if table.phase != OVER:  # the pick, and then any forced move
                    make_move(table, move)
                    if not options:
                        info.is_critical_bomb = is_critical_bomb(table, table.length - 1)
                if table.phase == OVER:
                    info.decisions = table.length
                    for seat in range(len(table.scores)):
                        info.scores[seat] = table.scores[seat]
                    if len(finished):
                        finished[dealt] = table
                    table.start = starts[dealt]
                    dealt += 1
                    begin_deal(table)
                options = list_options(table, notes, free)
                move = free[0]
            info.seat, info.stake, info.seen = table.turn, table.stake, table.length
            info.options, info.is_opening = options, table.phase != PLAYING
            describe_choice(table, free[:options], states[index], features[used : used + options])
            if hidden.shape[1]:
                describe_hidden(table, hidden[index])
            used += options
        return len(tables), used, dealt

    return loop(step, around=describe_choice)
