"""Following a deal from one seat, without knowing the other hands."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from cardkit.errors import InputError, UnreadableError
from cardkit.following import LONGEST_REMEMBERED, REMEMBERED
from cardkit.game import OVER, PLAYING, Log, Play, Position
from cardkit.jit import Record
from cardkit.speakers import split_speaker
from cardkit.text import read_claim

FIRST_ROW = np.zeros(1, np.int64)
Speakers = dict[int, tuple[str, int]]  # by the number of a play: the name before it, and the seat that made it


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Say which part of a position is at fault."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{what} is unreadable: {error}") from None
    except InputError as error:
        reason = str(error).replace("the hand lacks", "played cards and your own leave no")
        raise InputError(f"{what} cannot have happened: {reason}") from None


def refuse_keys(position: Position | Log, keys: Sequence[str], reason: str) -> None:
    if given := [key for key in keys if getattr(position, key) is not None]:
        raise InputError(f"{reason}, so leave out {' and '.join(given)}")


@lru_cache(REMEMBERED)
def _spoken(text: str, types: tuple[str, ...]) -> tuple[str, Play]:
    name, claim = split_speaker(text, types)
    return name, read_claim(claim)


def replay_blind(
    table: Record,
    plays: Sequence[str],
    types: tuple[str, ...],
    follow: Callable[[Sequence[Play]], int],
    judge: Callable[[Record, Play], Record],
) -> Speakers:
    """Make the plays. Where `follow` stops, it leaves the seat on turn with every card that it might hold."""
    spoken = [(_spoken if len(text) < LONGEST_REMEMBERED else _spoken.__wrapped__)(text, types) for text in plays]
    first = int(table["length"])
    if (made := follow([claim for _, claim in spoken])) < len(plays):
        with blaming(f"play {made + 1} ({plays[made]!r:.80})"):
            judge(table, spoken[made][1])
            if table.phase != PLAYING:
                raise InputError("the bidding has not ended")
            raise InputError(f"seat {table.turn} has only {table.left[table.turn]} cards left")
    if table["phase"] == OVER:
        raise InputError("the deal is over")
    seats = table["history"]["seat"][first : first + made].tolist()
    return {number: (name, seats[number - 1]) for number, (name, _) in enumerate(spoken, 1) if name}


def check_hand_size(table: Record, cards: int) -> None:
    if cards == (due := table["left"][table["turn"]]):
        return
    if not table.length and cards < due:
        raise InputError(
            f"with no plays seat {table.turn} has {due} cards, but the hand has {cards}. Give the plays so far, or for"
            " an endgame give left (the cards in each other hand), unseen or gone (which cards), and any play to beat"
        )
    raise InputError(f"after these plays seat {table.turn} is on turn with {due} cards, but the hand has {cards}")
