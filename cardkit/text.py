"""Plays as people type them."""

import unicodedata
from collections.abc import Callable, Sequence

from cardkit.errors import IllegalMoveError, InputError, UnreadableError
from cardkit.game import TIER, Play
from cardkit.jit import Record
from cardkit.typed_cards import CLOSING, DASHES, plain_rank

PASS_WORDS = ("", "PASS", "P", "过", "過", "过牌", "不要", "不出", "不跟", "要不起", "不叫")
WEAKNESSES = {
    "other_type": "it is another type of play",
    "other_length": "the lengths differ",
    "too_low": "it is no higher",
    "needs_bomb": "only a greater bomb does",
    "lesser_bomb": "it is a lesser kind of bomb",
}


def fitting(claim: Play, readings: Sequence[Record], spell: Callable[[Record], Play]) -> list[Record]:
    """Those that have the type and the rank of a claim, as far as it gives them."""
    if not claim.type and not claim.rank:
        return list(readings)
    kind, rank = claim.type.lower(), claim.rank and plain_rank(claim.rank)
    spelled = zip(readings, map(spell, readings), strict=True)
    return [reading for reading, play in spelled if kind in ("", play.type.lower()) and rank in ("", play.rank)]


def the_reading(claim: Play, readings: Sequence[Record], spell: Callable[[Record], Play]) -> Record:
    """The one reading of some cards that fits a claim."""
    if not readings:
        raise IllegalMoveError(f"{claim.cards!r} is not a play", "not_a_play")
    if len(found := fitting(claim, readings, spell)) == 1:
        return found[0]
    spelled = list(map(spell, readings))
    options = ", ".join(f"{play.type}:{play.rank}" for play in spelled)
    if found:
        message = f"{claim.cards!r} has several readings ({options}); declare one as TYPE:RANK:CARDS"
        raise IllegalMoveError(message, "ambiguous", spelled)
    raise InputError(f"{claim.cards!r} is not {claim.type}:{claim.rank}; it reads as {options}")


def too_weak(move: Record, top: Record, spell: Callable[[Record], Play]) -> IllegalMoveError:
    if top.power >= TIER:
        is_lower = move.power // TIER == top.power // TIER and move.kind == top.kind
        reason = "needs_bomb" if move.power < TIER else "too_low" if is_lower else "lesser_bomb"
    elif move.kind != top.kind:
        reason = "other_type"
    else:
        reason = "too_low" if move.card_count == top.card_count else "other_length"
    plays = spell(move), spell(top)
    return IllegalMoveError(f"{plays[0].cards} does not beat {plays[1].cards}: {WEAKNESSES[reason]}", reason, plays)


def read_claim(text: str) -> Play:
    """Read CARDS, TYPE:CARDS or TYPE:RANK:CARDS."""
    *declared, cards = (part.strip() for part in text.replace("：", ":").split(":", 2))
    kind, rank = (*declared, "", "")[:2]
    return Play(kind, rank, cards)


def is_pass_word(text: str) -> bool:
    """No text at all is one too, and so is a dash."""
    return unicodedata.normalize("NFKC", text).upper().strip(CLOSING + DASHES) in PASS_WORDS


def is_pass(claim: Play) -> bool:
    if not is_pass_word(claim.cards):
        return False
    if not (is_pass_word(claim.type) and is_pass_word(claim.rank)):
        raise UnreadableError(f"{claim.type}:{claim.rank} has no cards; declare a play as TYPE:RANK:CARDS")
    return True
