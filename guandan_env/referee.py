"""Judging plays that come from outside, as text."""

from collections.abc import Sequence

import numpy as np

from cardkit.errors import IllegalMoveError, InputError
from cardkit.following import Follower
from cardkit.game import OVER, PLAYING, Play, Rules
from cardkit.jit import Record, helper, kernel
from cardkit.text import is_pass, read_claim, the_reading, too_weak
from guandan_env.candidates import MOST_CANDIDATES
from guandan_env.cards import HAND_SIZE, Cards, minus, size, store
from guandan_env.deal import make_move
from guandan_env.moves import LEAD, legal_plays, readings
from guandan_env.plays import MOVE, PASS, beats
from guandan_env.spelling import read_cards, read_level, spell, spell_cards
from guandan_env.threats import unseen_cards
from guandan_env.tribute import list_gifts

LARGEST_PLAY = 10
_list_gifts = kernel(list_gifts)


def gifts(table: Record) -> np.ndarray:
    moves = np.zeros(MOST_CANDIDATES, MOVE)
    return moves[: _list_gifts(table, moves)]


def read_play(claim: Play, level: int) -> Record:
    cards = read_cards(claim.cards)
    if claim.type.lower() == "fourkings":  # referees disagree on its rank
        claim = claim._replace(rank="")
    return the_reading(claim, readings(cards, level) if size(cards) <= LARGEST_PLAY else [], spell)


@helper
def _lend(table: Record, hand: Cards) -> None:
    store(table.hands[table.turn], hand)
    store(table.hands[table.turn], unseen_cards(table))


@helper
def _may_play(table: Record, move: Record) -> bool:
    return not size(minus(move.cards, table.hands[table.turn])) and beats(move.kind, move.power, table.top)


_follower = Follower(lambda claim, level: [read_play(claim, level)], _lend, _may_play, make_move, MOVE)


def follow(table: Record, claims: Sequence[Play], only_hand: Cards | None = None) -> int:
    return _follower(table, claims, int(table["level"]), only_hand or Cards(0, 0), only_hand is not None)


def judge(table: Record, claim: Play) -> Record:
    """The move claimed, if the seat on turn may make it."""
    if table.phase == OVER:
        raise InputError("the deal is over")
    if table.phase == PLAYING and is_pass(claim):
        if table.top.kind == PASS:
            raise IllegalMoveError("the leader may not pass", "must_lead")
        return LEAD.copy()
    cards = read_cards(claim.cards)
    if size(missing := minus(cards, table.hands[table.turn])):
        raise InputError(f"the hand lacks {spell_cards(missing)}")
    if table.phase != PLAYING:
        allowed = {spell(gift).cards: gift for gift in gifts(table)}
        if spell_cards(cards) not in allowed:
            message = f"the card to give must be one of {' '.join(allowed)}"
            raise IllegalMoveError(message, "wrong_gift", list(map(spell, allowed.values())))
        return allowed[spell_cards(cards)]
    move = read_play(claim, int(table.level))
    if not beats(move.kind, move.power, table.top):
        raise too_weak(move, table.top, spell)
    return move


def list_plays(hand: str, beat: str | Play | None, level: str | None, rules: Rules) -> list[Play]:
    cards, level_rank = read_cards(hand), read_level(level or "2")
    if not 0 < size(cards) <= HAND_SIZE:
        raise InputError(f"a hand has 1 to {HAND_SIZE} cards, not {size(cards)}")
    claim = read_claim(beat) if isinstance(beat, str) else beat
    top = LEAD if claim is None or is_pass(claim) else read_play(claim, level_rank)
    return [spell(play) for play in legal_plays(cards, level_rank, top)]
