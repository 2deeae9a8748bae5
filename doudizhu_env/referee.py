"""Judging plays that come from outside, as text."""

from collections.abc import Sequence

import numpy as np

from cardkit.bits import contains, saturating_minus, total
from cardkit.errors import IllegalMoveError, InputError
from cardkit.following import Follower
from cardkit.game import OVER, PLAYING, Play, Rules
from cardkit.jit import Record, helper, kernel
from cardkit.text import fitting, is_pass, read_claim, the_reading, too_weak
from doudizhu_env.bidding import list_declarations
from doudizhu_env.cards import EVERY_CARD, LARGEST_HAND
from doudizhu_env.deal import make_move
from doudizhu_env.moves import LEAD, legal_plays, readings
from doudizhu_env.plays import MOVE, PASS, TYPE_NAMES, beats
from doudizhu_env.rules import ANY_KICKERS
from doudizhu_env.spelling import read_cards, spell, spell_cards
from doudizhu_env.table import HIGHEST_BID


def excess(cards: int, supply: int) -> str:
    return spell_cards(saturating_minus(int(cards), int(supply)))


def read_play(claim: Play, kickers: int) -> Record:
    return the_reading(claim, readings(read_cards(claim.cards), kickers), spell)


def _read_for_following(claim: Play, context: tuple[int, bool]) -> list[Record]:
    """A table that is followed blindly has another referee, whose kickers may be freer than ours."""
    kickers, is_blind = context
    cards = read_cards(claim.cards)
    found = readings(cards, kickers)
    if is_blind and total(cards) > 5:
        found += readings(cards, ANY_KICKERS)[::-1]
    return fitting(claim, found, spell)


@helper
def _lend(table: Record, hand: int) -> None:
    table.hands[table.turn] = saturating_minus(EVERY_CARD - table.played[0] - table.played[1] - table.played[2], hand)


@helper
def _may_play(table: Record, move: Record) -> bool:
    return contains(table.hands[table.turn], move.cards) and beats(move, table.top)


_follower = Follower(_read_for_following, _lend, _may_play, make_move, MOVE)


def follow(table: Record, claims: Sequence[Play], only_hand: int | None = None) -> int:
    is_blind = only_hand is not None
    return _follower(table, claims, (int(table["start"]["rules"]["kickers"]), is_blind), only_hand or 0, is_blind)


@kernel
def declarations(table: Record) -> np.ndarray:
    moves = np.empty(HIGHEST_BID + 1, MOVE)
    return moves[: list_declarations(table, moves)]


def _judge_declaration(table: Record, claim: Play) -> Record:
    moves = declarations(table).view(MOVE)
    name, allowed = TYPE_NAMES[moves["kind"][0]].lower(), list(map(str, moves["rank"].tolist()))
    amount = claim.rank if claim.rank and claim.type.lower() in (name, "") else "0" if is_pass(claim) else None
    if amount not in allowed:
        raise InputError(f"the {name} must be one of {', '.join(allowed)}, where 0 passes")
    return moves[allowed.index(amount)]


def judge(table: Record, claim: Play) -> Record:
    """The move claimed, if the seat on turn may make it."""
    if table["phase"] == OVER:
        raise InputError("the deal is over")
    if table["phase"] != PLAYING:
        return _judge_declaration(table, claim)
    if is_pass(claim):
        if table.top.kind == PASS:
            raise IllegalMoveError("the leader may not pass", "must_lead")
        return LEAD.copy()
    if missing := excess(read_cards(claim.cards), table.hands[table.turn]):
        raise InputError(f"the hand lacks {missing}")
    move = read_play(claim, table.start.rules.kickers)
    if not beats(move, table.top):
        raise too_weak(move, table.top, spell)
    return move


def list_plays(hand: str, beat: str | Play | None, level: str | None, rules: Rules) -> list[Play]:
    if level:
        raise InputError("doudizhu has no levels")
    cards, kickers = read_cards(hand), int(rules["kickers"])
    if not 0 < total(cards) <= LARGEST_HAND:
        raise InputError(f"a hand has 1 to {LARGEST_HAND} cards, not {total(cards)}")
    claim = read_claim(beat) if isinstance(beat, str) else beat
    top = LEAD if claim is None or is_pass(claim) else read_play(claim, kickers)
    return [spell(play) for play in legal_plays(cards, top, kickers)]
