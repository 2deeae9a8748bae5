"""Handing out the unseen cards one by one, weakest first, and what a network sees before it places each."""

from typing import NamedTuple

import numpy as np

from cardkit.bits import RANKS
from cardkit.game import NOBODY, Game
from cardkit.jit import Record, helper, kernel
from cardkit.layouts import amount, layout, option, put

STRENGTHS = RANKS + 1  # with the wilds'
# A card's features are CARD, and then SHARE for each other seat in the order of play.
CARD = layout(strength=option(STRENGTHS), alike=amount(7), one_up=amount(6), two_up=amount(6), three_up=amount(4))
NEAR = layout(one_down=amount(4), two_down=amount(3), three_down=amount(2), four_down=amount(2))
SHARE = layout(
    alike=amount(6),
    near=NEAR,
    room=amount(14),
    room_in_threes=amount(5),
    singles=amount(5),
    pairs=amount(4),
    triples=amount(3),
    bombs=amount(3),
    share_of_room=amount(10),
)


class Unseen(NamedTuple):
    """As the seat on turn has it. The other seats are in the order of play."""

    cards: np.ndarray  # all that are in play, with the unseen first, weakest first
    holders: np.ndarray  # the seats that are known to hold the rest
    strengths: np.ndarray  # of the unseen
    counts: np.ndarray  # [other seat, strength] of the cards that each is known to hold
    room: np.ndarray  # that each has for more


def unseen_at(game: Game, table: Record) -> Unseen:
    cards, holders = game.foresight.unplayed(table)
    strengths, is_known = game.foresight.strengths(table, cards), holders != NOBODY
    counts, seats = np.zeros((game.seats, STRENGTHS), np.int64), (table.turn + np.arange(1, game.seats)) % game.seats
    np.add.at(counts, (holders[is_known], strengths[is_known]), 1)
    order, unseen = np.lexsort((strengths, is_known)), np.count_nonzero(~is_known)
    room = table.left[seats] - counts[seats].sum(axis=1)
    return Unseen(cards[order], holders[order[unseen:]], strengths[order[:unseen]], counts[seats], room)


@helper
def _held(counts: np.ndarray, strength: int) -> int:
    return counts[strength] if 0 <= strength < RANKS else 0


@helper
def _groups(counts: np.ndarray, fewest: int, most: int) -> int:
    found = 0
    for cards in counts:
        found += fewest <= cards <= most
    return found


@helper
def _share(counts: np.ndarray, strength: int, room: int, cards_to_place: int) -> int:
    near, lower = 0, counts[:strength]
    for steps in range(4):
        near |= put(NEAR[steps], _held(counts, strength - 1 - steps))
    return (
        put(SHARE.alike, counts[strength])
        | put(SHARE.near, near)
        | put(SHARE.room, room)
        | put(SHARE.room_in_threes, (room - SHARE.room.width) // 3)
        | put(SHARE.singles, _groups(lower, 1, 1))
        | put(SHARE.pairs, _groups(lower, 2, 2))
        | put(SHARE.triples, _groups(lower, 3, 3))
        | put(SHARE.bombs, _groups(lower, 4, 8))
        | put(SHARE.share_of_room, SHARE.share_of_room.width * room // cards_to_place)
    )


@kernel
def describe_next(to_place: np.ndarray, counts: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The features of the first of these strengths, in each world: `counts` and `room` have a row for each."""
    strength, waiting = to_place[0], np.bincount(to_place, minlength=STRENGTHS)
    words = np.empty((len(room), 1 + room.shape[1]), np.int64)
    words[:, 0] = (
        put(CARD.strength, strength)
        | put(CARD.alike, waiting[strength] - 1)
        | put(CARD.one_up, _held(waiting, strength + 1))
        | put(CARD.two_up, _held(waiting, strength + 2))
        | put(CARD.three_up, _held(waiting, strength + 3))
    )
    for world, seat in np.ndindex(room.shape):
        words[world, 1 + seat] = _share(counts[world, seat], strength, int(room[world, seat]), len(to_place))
    return words


def worlds_of(game: Game, table: Record, unseen: Unseen, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hands as [world, seat], from the other seat that got each card. Within a strength, suits fall by chance."""
    shuffled = np.take_along_axis(places, (unseen.strengths + rng.random(places.shape)).argsort(axis=1), axis=1)
    owners = np.hstack(((table.turn + 1 + shuffled) % game.seats, np.tile(unseen.holders, (len(places), 1))))
    return game.foresight.gather(unseen.cards, owners[:, None] == np.arange(game.seats)[:, None])
