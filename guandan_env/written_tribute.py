"""How a deal began, as one seat writes it down: the last deal's order, and what was paid, returned or shown."""

from collections.abc import Sequence

import numpy as np

from cardkit.bits import lowest
from cardkit.errors import InputError
from cardkit.game import PLAYING, Position
from cardkit.jit import Record
from cardkit.positions import FIRST_ROW, blaming
from cardkit.speakers import SeatNames, seat_named, split_speaker
from guandan_env import deal
from guandan_env.cards import BIG_JOKER_FACE, Cards, copies, plus, size, store, wild_face
from guandan_env.moves import LEAD
from guandan_env.plays import RETURN, TRIBUTE, TYPE_NAMES, write_move
from guandan_env.spelling import read_cards
from guandan_env.table import PAYING, SEATS, partner
from guandan_env.tribute import is_double, open_tribute, pays

UNSEEN_GIFT = copies(0, 1)  # stands in for the first card of a double tribute, which the second giver has not seen


def open_deal(tables: np.ndarray, position: Position, me: int, names: SeatNames) -> None:
    """Leaves the table at its first lead, or else at the gift that is asked about."""
    table = tables[0]
    order = [seat_named(name, names) for name in position.previous or ()]
    if sorted(order) != [*range(SEATS)]:
        raise InputError("previous takes all four seats, in the order that they went out in the last deal")
    table.start.previous = order
    tables["hands"] = 0
    if position.resisted is not None:
        _show_jokers(table, [seat_named(name, names) for name in position.resisted])
    open_tribute(table)
    _give_all(tables, position.tribute or (), names)
    is_first_of_two = table.phase != PLAYING and is_double(table.start) and table.length % 2 == 0
    if is_first_of_two and table.turn == partner(me):
        _give(tables, UNSEEN_GIFT)
    if table.phase != PLAYING and (position.plays or table.turn != me):
        doing = "pays" if table.phase == PAYING else "returns"
        raise InputError(f"tribute lacks the card that seat {table.turn} {doing}; if none was paid, give resisted")


def _show_jokers(table: Record, holders: Sequence[int]) -> None:
    if len(holders) not in (1, 2) or not all(pays(table.start, seat) for seat in holders):
        raise InputError("resisted takes the seat that showed both big jokers, or the two that showed one each")
    for seat in (holders[0], holders[-1]):
        store(table.hands[seat], plus(table.hands[seat], copies(BIG_JOKER_FACE, 1)))


def _give_all(tables: np.ndarray, gifts: Sequence[str], names: SeatNames) -> None:
    """Gifts with their givers' names may come in any order. Those without come in the order of the rules."""
    table, waiting = tables[0], [split_speaker(gift, TYPE_NAMES) for gift in gifts]
    while waiting:
        if table.phase == PLAYING:
            raise InputError(f"nobody is left to give {waiting[0][1].strip()!r}")
        fitting = (gift for gift in waiting if not gift[0] or seat_named(gift[0], names) == table.turn)
        if not (gift := next(fitting, None)):
            raise InputError(f"tribute lacks the card that seat {table.turn} gives")
        waiting.remove(gift)
        with blaming(f"the gift {gift[1].strip()!r:.40}"):
            _give(tables, _read_gift(table, gift[1].rpartition(":")[2]))


def _read_gift(table: Record, text: str) -> Cards:
    if size(card := read_cards(text)) != 1:
        raise InputError("a gift is one card")
    if table.phase == PAYING and card == copies(wild_face(int(table.level)), 1):
        raise InputError("a wild card is never paid")
    return card


def _give(tables: np.ndarray, card: Cards) -> None:
    gift, table = LEAD.copy(), tables[0]
    write_move(gift, TRIBUTE if table.phase == PAYING else RETURN, lowest(card.once), card, int(table.level))
    deal.play(tables, FIRST_ROW, np.array([gift]))
