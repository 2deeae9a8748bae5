"""Making a list of written plays at a table, quickly. It stops at the first that the referee would refuse."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cardkit.errors import InputError
from cardkit.game import PASS, PLAYING, Play
from cardkit.jit import Record, loop
from cardkit.loops import MakeMove
from cardkit.text import is_pass

REMEMBERED, LONGEST_REMEMBERED = 1 << 16, 80  # plays, and characters

# (claim, what of the table its meaning depends on) -> its readings, of which the first that is legal is made
Read = Callable[[Play, Any], Sequence[Record]]


class Follower:
    def __init__(
        self,
        read: Read,
        lend: Callable[[Record, Any], None],  # (table, hand): the seat on turn gets all that is not played or in it
        may_play: Callable[[Record, Record], bool],
        make_move: MakeMove,
        move: np.dtype,
    ) -> None:
        def follow(table: Record, moves: np.ndarray, options: np.ndarray, is_blind: bool, hand: Any) -> int:
            end = 0
            for made in range(len(options)):
                if table.phase != PLAYING:
                    return made
                if is_blind:
                    lend(table, hand)
                place, end = end, end + options[made]
                while place < end:
                    play = moves[place]
                    if table.top.kind != PASS if play.kind == PASS else may_play(table, play):
                        break
                    place += 1
                if place == end or moves[place].card_count > table.left[table.turn]:
                    return made
                make_move(table, moves[place])
            return len(options)

        self._read, self._move, self._compiled = read, move, loop(follow, around=may_play)
        self._remembered = lru_cache(REMEMBERED)(self._packed)

    def __call__(self, table: Record, claims: Sequence[Play], context: Any, hand: Any, is_blind: bool) -> int:
        """The number of plays made. At a blind table one `hand` is known, and any other card may be anyone's."""
        packed = [
            (self._remembered if sum(map(len, claim)) < LONGEST_REMEMBERED else self._packed)(claim, context)
            for claim in claims
        ]
        options = np.fromiter(map(len, packed), np.int64, len(packed)) // self._move.itemsize
        return self._compiled(table, np.frombuffer(b"".join(packed), self._move), options, is_blind, hand)

    def _packed(self, claim: Play, context: Any) -> bytes:
        try:
            if is_pass(claim):
                return bytes(self._move.itemsize)
            return b"".join(reading.tobytes() for reading in self._read(claim, context))
        except InputError:
            return b""
