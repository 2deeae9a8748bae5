"""Botzone's Guandan cards, 0 to 107, and its plays: the cards themselves, and a claim with each wild replaced."""

from collections import Counter
from typing import Any

from cardkit.bits import RANKS, count, one
from cardkit.errors import InputError
from cardkit.jit import Record
from cluster.adapters.botzone.exchange import checked
from guandan_env.cards import (
    ACE,
    BIG_JOKER_FACE,
    CLUBS,
    DIAMONDS,
    HEARTS,
    SMALL_JOKER,
    SMALL_JOKER_FACE,
    SPADES,
    Cards,
    wild_face,
)
from guandan_env.moves import LEAD
from guandan_env.plays import (
    BOMB,
    FOUR_JOKERS,
    FULL_HOUSE,
    LENGTH,
    STRAIGHT,
    STRAIGHT_FLUSH,
    WIDTH,
    is_sequence,
    rank_at,
    run,
    start_of,
    write_move,
)
from guandan_env.shapes import rank_of_wild_pair
from guandan_env.spelling import NAMES, read_cards

_SUITED = [4 * rank + suit for rank in (ACE, *range(ACE)) for suit in (HEARTS, DIAMONDS, SPADES, CLUBS)]
FACE_OF = [*_SUITED, SMALL_JOKER_FACE, BIG_JOKER_FACE] * 2
_NAMED = [*(suit + rank for rank in "A234567890JQK" for suit in "hdsc"), "jo", "jO"]
ID_OF = {name: card for card, name in enumerate(_NAMED)}


def faces_of(cards: Any) -> list[int]:
    """The site's judge also takes a card's name for its id."""
    return [FACE_OF[card] for card in checked([ID_OF.get(card, card) for card in cards], len(FACE_OF))]


def as_cards(cards: Any) -> Cards:
    return read_cards(" ".join(NAMES[face] for face in faces_of(cards)))


def _classify(faces: list[int]) -> tuple[int, int]:
    """The kind and rank of a claim."""
    groups = Counter(face // 4 for face in faces)
    (rank, width), size = groups.most_common(1)[0], len(faces)
    if len(groups) == 1:
        return width if width < 4 else BOMB, rank
    if min(groups) == SMALL_JOKER and size == 4:
        return FOUR_JOKERS, SMALL_JOKER
    if sorted(groups.values()) == [2, 3]:
        return FULL_HOUSE, rank
    kind = STRAIGHT_FLUSH if width == 1 and len({face % 4 for face in faces}) == 1 else STRAIGHT + min(width, 3) - 1
    for start in range(ACE + 3 - LENGTH[kind]):
        if WIDTH[kind] * run(kind, start) == sum(one(face // 4) for face in faces):
            return kind, rank_at(start)
    raise InputError(f"{' '.join(NAMES[face] for face in faces)} is not a play")


def read_move(response: Any, level: int) -> Record:
    move, (action, claim) = LEAD.copy(), response or ([], [])
    if action:
        write_move(move, *_classify(faces_of(claim)), as_cards(action), level)
    return move


def claim_for(move: Record, action: list[int], level: int) -> list[int]:
    kind, rank = int(move.kind), int(move.rank)
    naturals = [face for face in faces_of(action) if face != wild_face(level)]
    if len(naturals) == len(action):
        return action
    if is_sequence(kind):
        wanted = WIDTH[kind] * run(kind, start_of(rank))
    elif kind == FULL_HOUSE:
        pair = next((face // 4 for face in naturals if face // 4 != rank), rank_of_wild_pair(rank, level))
        wanted = 3 * one(rank) + 2 * one(pair)
    else:
        wanted = len(action) * one(rank)
    missing = [
        each for each in range(RANKS) for _ in range(count(wanted, each) - sum(face // 4 == each for face in naturals))
    ]
    claim: list[int] = []
    for card in action:
        if FACE_OF[card] == wild_face(level):
            suits = [HEARTS, SPADES, CLUBS, DIAMONDS]
            if kind in (STRAIGHT, STRAIGHT_FLUSH):  # the suit decides which it is
                suits = [suit for suit in suits if (suit == naturals[0] % 4) == (kind == STRAIGHT_FLUSH)]
            faces = [4 * missing[0] + suit for suit in suits]
            alike = [other for other, face in enumerate(FACE_OF) if face in faces]
            card = card if card in alike else min(alike, key=lambda other: other in action + claim)
            del missing[0]
        claim.append(card)
    return claim
