"""Cards, plays and tables as text: a suit of SHCD and a rank, with SB and HR for the jokers."""

from collections.abc import Sequence
from functools import lru_cache

from cardkit.errors import InputError, UnreadableError
from cardkit.game import OVER, Play
from cardkit.jit import Record
from cardkit.typed_cards import LONGEST_TEXT, plain_rank, plain_text, suited_cards, words_of
from guandan_env.cards import ACE, DECK, Cards
from guandan_env.plays import PASS, TYPE_NAMES
from guandan_env.table import PAYING, RETURNING, SEATS

RANK_NAMES, SUIT_NAMES = "23456789TJQKABR", "SHCD"
NAMES = {face: SUIT_NAMES[face % 4] + RANK_NAMES[face // 4] for face in DECK.tolist()}
FACES = {name: face for face, name in NAMES.items()}
JOKERS = {"B": ["SB"], "X": ["SB"], "R": ["HR"], "XD": ["SB", "HR"]}  # as Doudizhu's players write them


def read_cards(text: str) -> Cards:
    once = twice = 0
    for name in (names := _card_names(text)):
        if twice & (face := 1 << FACES[name]):
            raise InputError(f"there are {names.count(name)} of {name}, but two decks have only 2")
        once, twice = once | face, twice | (once & face)
    return Cards(once, twice)


def _card_names(text: str) -> list[str]:
    if len(text) <= LONGEST_TEXT and all(word in FACES for word in text.split()):
        return text.split()
    names = []
    for word in words_of(plain_text(text, jokers=2)):
        if word == "D":
            raise UnreadableError("D could be the big joker, or a diamond with no rank; write HR for the joker")
        if not (cards := JOKERS.get(word) or suited_cards(word)):
            raise UnreadableError(f"{word!r} is not a card: write a suit (S H C D) and a rank, as in S3, or SB or HR")
        names += cards
    return names


def read_level(text: str) -> int:
    name = plain_rank(text.strip().removeprefix("打"))
    if name not in list(RANK_NAMES[: ACE + 1]):
        raise InputError(f"{text!r} is not a level: use 2 to 10, J, Q, K or A")
    return RANK_NAMES.index(name)


@lru_cache(maxsize=1 << 16)
def _spell_masks(once: int, twice: int) -> str:
    names = []
    while once:
        bit = once & -once
        names += [NAMES[bit.bit_length() - 1]] * (2 if twice & bit else 1)
        once ^= bit
    return " ".join(names)


def spell_cards(cards: Cards) -> str:
    return _spell_masks(int(cards.once), int(cards.twice))


def spell(move: Record) -> Play:
    cards, kind, rank, *_ = move.item()
    return Play(TYPE_NAMES[kind], "" if kind == PASS else RANK_NAMES[rank], _spell_masks(*cards))


def render(table: Record, face_up: Sequence[int]) -> str:
    doing = {OVER: "", PAYING: "to pay tribute", RETURNING: "to return a card"}.get(table.phase, "to play")
    lines = [f"Guandan at level {RANK_NAMES[table.level]}"]
    for seat in range(SEATS):
        hand = spell_cards(table.hands[seat]) if seat in face_up else f"{table.left[seat]} cards"
        lines.append(f"seat {seat}: {hand if table.left[seat] else 'out'}")
    if table.phase == OVER:
        return "\n".join([*lines, f"order {table.order.tolist()}, scores {table.scores.astype(int).tolist()}"])
    if table.top.kind != PASS:
        lines.append(f"to beat: {':'.join(spell(table.top))} from seat {table.top.seat}")
    return "\n".join([*lines, f"seat {table.turn} {doing}"])
