"""Tribute, return and anti-tribute. In a double tribute no card is seen until both are chosen."""

import numpy as np

from cardkit.bits import lowest, popcount
from cardkit.game import PLAYING
from cardkit.jit import Record, helper
from guandan_env.cards import (
    BIG_JOKER,
    BIG_JOKER_FACE,
    Cards,
    faces_up_to,
    minus,
    naturals,
    of_rank,
    only,
    plus,
    size,
    store,
    strength,
)
from guandan_env.plays import RETURN, TRIBUTE, write_move
from guandan_env.table import PAYING, RETURNING, after, partner


@helper
def is_double(start: Record) -> bool:
    return start.previous[1] == partner(start.previous[0])


@helper
def pays(start: Record, seat: int) -> bool:
    if is_double(start):
        return seat != start.previous[0] and seat != start.previous[1]
    return seat == start.previous[3]


@helper
def open_tribute(table: Record) -> None:
    start = table.start
    if start.rules.no_tribute:
        table.turn = start.previous[0]
        return
    jokers = 0
    for seat in range(4):
        if pays(start, seat):
            jokers += size(only(table.hands[seat], 1 << BIG_JOKER_FACE))
    if jokers < 2:
        table.phase = PAYING
        table.turn = after(start.previous[0], 1) if is_double(start) else start.previous[3]
        return
    table.turn = start.previous[0]  # anti-tribute (抗贡): the jokers are shown and nothing moves
    for seat in range(4):
        if pays(start, seat):
            store(table.shown[seat], only(table.hands[seat], 1 << BIG_JOKER_FACE))


@helper
def _extreme_faces(faces: int, level: int, direction: int) -> int:
    """The strongest of these faces if `direction` is 1, the weakest if it is -1."""
    best = lowest(faces)
    for rank in range(best + 1, BIG_JOKER + 1):
        if of_rank(faces, rank) and direction * (strength(rank, level) - strength(best, level)) > 0:
            best = rank
    return of_rank(faces, best)


@helper
def _returnable(hand: Cards, level: int, rules: Record) -> int:
    low = faces_up_to(hand.once, rules.highest_return)
    allowed = low if rules.may_return_level_card else low & ~of_rank(low, level)
    return allowed or low or _extreme_faces(hand.once, level, -1)


@helper
def list_gifts(table: Record, moves: np.ndarray) -> int:
    """Fill `moves` with the cards that the seat on turn may pay or return."""
    hand, level = table.hands[table.turn], table.level
    if table.phase == PAYING:
        kind, faces = TRIBUTE, _extreme_faces(naturals(hand, level).once, level, 1)
    else:
        kind, faces = RETURN, _returnable(hand, level, table.start.rules)
    found = popcount(faces)
    for index in range(found):
        write_move(moves[index], kind, lowest(faces), Cards(faces & -faces, 0), level)
        faces &= faces - 1
    return found


@helper
def _pair_up(table: Record, payer: int, winner: int) -> None:
    table.exchanges_with[payer], table.exchanges_with[winner] = winner, payer


@helper
def _hand_over(table: Record, gift: Record) -> None:
    giver, taker = gift.seat, table.exchanges_with[gift.seat]
    for cards in (table.hands, table.shown):
        store(cards[giver], minus(cards[giver], gift.cards))
        store(cards[taker], plus(cards[taker], gift.cards))
    table.left[giver] -= 1
    table.left[taker] += 1


@helper
def give(table: Record, gift: Record) -> None:
    """Carry out a tribute or a return that has just been logged."""
    start = table.start
    first_out, givers = start.previous[0], 2 if is_double(start) else 1
    if table.length % givers:
        table.turn = partner(table.turn)
        return
    if gift.kind == TRIBUTE:
        earlier = table.history[0]  # from the seat after first-out, which wins a tie
        payer = gift.seat if gift.power > earlier.power else earlier.seat
        _pair_up(table, payer, first_out)
        if givers == 2:
            _pair_up(table, partner(payer), partner(first_out))
        table.phase, table.turn = RETURNING, first_out
    else:
        payer = table.exchanges_with[first_out]
        table.phase = PLAYING
        table.turn = partner(payer) if givers == 1 and start.rules.payers_partner_leads else payer
    for index in range(table.length - givers, table.length):
        _hand_over(table, table.history[index])
