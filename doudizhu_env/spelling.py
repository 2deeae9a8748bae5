"""Cards, plays and tables as text: 3456789TJQKA2, then B and R for the small and big joker."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cardkit.bits import RANKS, count, one
from cardkit.errors import InputError, UnreadableError
from cardkit.game import OVER, PLAYING, Play
from cardkit.jit import Record
from cardkit.typed_cards import BIG_JOKER, RANK, SMALL_JOKER, plain_text, suited_cards, words_of
from doudizhu_env.bidding import question
from doudizhu_env.cards import EVERY_CARD
from doudizhu_env.plays import BID, PASS, TYPE_NAMES
from doudizhu_env.table import BIDDING, SEATS

RANK_NAMES = "3456789TJQKA2BR"


def _with_douzeros_jokers(plain: str) -> str:
    """X and D. That D is also a diamond, which it is taken for where every card has a suit."""
    plain = plain.replace("X", f" {SMALL_JOKER} ")
    if "D" not in plain:
        return plain
    has_other_suits = re.search("[SHC♠♥♣♦]", re.sub(f"{SMALL_JOKER}|{BIG_JOKER}", "", plain))
    all_have_suits = all(map(suited_cards, words_of(plain)))
    if all_have_suits and (has_other_suits or plain.count("D") > 1):
        return plain
    if all_have_suits or (has_other_suits and re.search(f"D ?{RANK}|{RANK} ?D", plain)):
        raise UnreadableError("D could be the big joker or a diamond; write R for the joker, and leave suits out")
    return plain.replace("D", f" {BIG_JOKER} ")


def _words(text: str) -> list[str]:
    return [text] if re.fullmatch("[2-9TJQKA]{1,54}", text) else words_of(_with_douzeros_jokers(plain_text(text)))


def suits_in(text: str) -> list[str]:
    """The cards, if each has a suit or is a joker, and not all are jokers."""
    cards = [{"B": [SMALL_JOKER], "R": [BIG_JOKER]}.get(word) or suited_cards(word) for word in _words(text)]
    named = [card for word in cards for card in word]
    return named if all(cards) and set(named) - {SMALL_JOKER, BIG_JOKER} else []


def read_cards(text: str) -> int:
    names = ""
    for word in _words(text):
        ranks = "".join(card[1] for card in suited_cards(word)) or word
        if set(ranks) - set(RANK_NAMES):
            raise UnreadableError(f"cannot read {word!r} as cards: the ranks are {RANK_NAMES}, with B and R for jokers")
        names += ranks
    cards = 0
    for rank, name in enumerate(RANK_NAMES):
        if (held := names.count(name)) > 1 and held > count(EVERY_CARD, rank):
            raise InputError(f"there are {held} of {name}, but a deck has only {count(EVERY_CARD, rank)}")
        cards += held * one(rank)
    return cards


@lru_cache(1 << 16)
def spell_cards(cards: int) -> str:
    digits = f"{cards:0{RANKS}x}"[::-1]
    return "".join(name * int(digit) for name, digit in zip(RANK_NAMES, digits, strict=True) if digit != "0")


def spell(move: Record) -> Play:
    cards, kind, rank, *_ = move.item()
    rank_name = str(rank) if kind >= BID else RANK_NAMES[rank]
    return Play(TYPE_NAMES[kind], "" if kind == PASS else rank_name, spell_cards(cards))


def render(table: Record, face_up: Sequence[int]) -> str:
    lines = [f"Doudizhu at a bid of {int(table.bid) << int(table.robs)}, {table.bombs} bombs played"]
    for seat in range(SEATS):
        hand = spell_cards(table.hands[seat]) if seat in face_up else f"{table.left[seat]} cards"
        role = " (landlord)" if seat == table.landlord and table.phase != BIDDING else ""
        lines.append(f"seat {seat}{role}: {hand if table.left[seat] else 'out'}")
    if table.phase == OVER:
        return "\n".join([*lines, f"scores {table.scores.astype(int).tolist()}"])
    if table.top.kind != PASS:
        lines.append(f"to beat: {spell_cards(table.top.cards)} from seat {table.top.seat}")
    doing = "play" if table.phase == PLAYING else TYPE_NAMES[question(table)].lower()
    return "\n".join([*lines, f"seat {table.turn} to {doing}"])
