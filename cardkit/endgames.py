"""A position with no history: the cards that are left, those that are gone, and the play to beat."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from cardkit.errors import InputError
from cardkit.game import Play, Position
from cardkit.jit import Record
from cardkit.positions import refuse_keys
from cardkit.speakers import SeatNames, seat_named, split_speaker
from cardkit.text import is_pass, is_pass_word, read_claim

Names = Counter[str]  # of cards, with how many there are of each


def face_up(position: Position, cards_in: Callable[[str], Sequence[str]], seats: int) -> tuple[Position, list[str]]:
    """An endgame whose `others` are given, as one whose `left` and `unseen` are, and those hands made plain."""
    if position.others is None:
        return position, []
    refuse_keys(position, ("left", "gone", "unseen"), "the other hands are given")
    if len(position.others) != seats - 1:
        raise InputError(f"others takes the {seats - 1} other hands in order of play, with commas only between them")
    hands = [[] if is_pass_word(hand) else cards_in(hand) for hand in position.others]
    plain = [" ".join(hand) for hand in hands]
    return position._replace(left=[len(hand) for hand in hands], unseen=" ".join(plain)), plain


def is_endgame(position: Position) -> bool:
    if position.left is None:
        refuse_keys(position, ("gone", "unseen", "beat"), "without left this is not an endgame")
        return False
    if position.plays:
        raise InputError("give either the plays so far, or left for an endgame, not both")
    refuse_keys(position, ("tribute", "resisted", "previous", "extra"), "an endgame has no history")
    if (position.gone is None) == (position.unseen is None):
        raise InputError("an endgame needs either gone (every card played) or unseen (all in the other hands)")
    return True


def seat_the_rest(table: Record, cards: int, left: Sequence[int], fewest: int) -> np.ndarray:
    """Set each hand's size, from the seat on turn. Gives the cards that each seat has played."""
    seats, dealt = len(table.left), table.left.copy()
    if len(left) != seats - 1:
        raise InputError(f"left takes the sizes of the {seats - 1} other hands, in the order that they play after you")
    for steps, size in enumerate([cards, *left]):
        seat, least = (table.turn + steps) % seats, fewest if steps else 1
        if not least <= size <= dealt[seat]:
            raise InputError(f"seat {seat} has {least} to {dealt[seat]} cards, not {size}")
        table.left[seat] = size
    return dealt - table.left


def cards_gone(pack: Names, hand: Names, listed: Names, are_unseen: bool, left: Sequence[int]) -> Names:
    if clash := hand + listed - pack:
        raise InputError(f"the hand and the other cards have more of {' '.join(clash)} than there are")
    rest = pack - hand - listed
    gone, unseen = (rest, listed) if are_unseen else (listed, rest)
    if unseen.total() != sum(left):
        raise InputError(f"the other hands have {sum(left)} cards by left, but {unseen.total()} cards are unseen")
    return gone


def play_to_beat(position: Position, types: Collection[str], names: SeatNames) -> tuple[int, Play] | None:
    """With the seat that made it."""
    name, text = split_speaker(position.beat or "", types)
    if is_pass(claim := read_claim(text)):
        return None
    if not name:
        raise InputError(f"say whose play {text!r} is, as in `beat: last: {text}`")
    if (seat := seat_named(name, names)) in names["me"]:
        raise InputError("your own play is not one to beat")
    return seat, claim


def share_gone(gone: Names, played: np.ndarray, top_seat: int, top: Names) -> list[list[str]]:
    """Nobody says who played which cards, so they go round the seats evenly. The play to beat is its player's."""
    if clash := top - gone:
        raise InputError(f"the play to beat has {' '.join(clash)}, which cannot be among the cards gone")
    if top.total() > played[top_seat]:
        raise InputError(f"seat {top_seat} has too many cards left to have made that play")
    shares: list[list[str]] = [[] for _ in played]
    shares[top_seat] += top.elements()
    for card in (gone - top).elements():
        open_seats = [seat for seat in range(len(played)) if len(shares[seat]) < played[seat]]
        shares[min(open_seats, key=lambda seat: len(shares[seat]) / played[seat])].append(card)
    return shares
