"""A policy quick enough for thousands of playouts a decision. Each seat reads its own hand and what is public."""

from typing import NamedTuple

import numpy as np

from cardkit.bits import (
    at_least,
    below,
    exactly,
    highest,
    lowest,
    one,
    ranks_up,
    saturating_minus,
    span,
    tally,
    total,
    whole_ranks,
)
from cardkit.game import TIER
from cardkit.jit import Record, helper, kernel, wide
from cardkit.styles import AGGRESSIVE, CONSERVATIVE, holds_back
from doudizhu_env.cards import ACE, CHAIN_RANKS, JOKERS, SMALL_JOKER, TWO
from doudizhu_env.plan import plan_hand
from doudizhu_env.plays import (
    AEROPLANE,
    AEROPLANE_PAIRS,
    AEROPLANE_SINGLES,
    BID,
    BOMB,
    PAIR,
    PASS,
    ROCKET,
    SHORTEST,
    SINGLE,
    STRAIGHT,
    TRIO,
    TRIO_PAIR,
    TRIO_SINGLE,
    WIDTH,
    WING_WIDTH,
    WINGS,
    higher_starts,
    is_bomb,
)
from doudizhu_env.table import SEATS, after

TEN = 7
DANGER = 4  # a rival with so few cards is stopped at any cost


class Seat(NamedTuple):
    hand: int
    loose: int  # the cards that its plan puts in no chain
    left: int
    team: int
    style: int


class Move(NamedTuple):
    kind: int
    rank: int
    length: int
    cards: int


@helper
def _move(kind: int, rank: int, length: int, kickers: int) -> Move:
    return Move(wide(kind), wide(rank), wide(length), WIDTH[kind] * span(rank, length) + kickers)


@helper
def _pass() -> Move:
    return Move(wide(PASS), wide(0), wide(0), wide(0))


@helper
def _groups(loose: int) -> int:
    """The loose cards that are in no bomb."""
    return loose - 4 * at_least(loose, 4) - (JOKERS if loose & JOKERS == JOKERS else 0)


@helper
def _lowest_of(flags: int, number: int) -> int:
    """Flags of so many of these ranks, or none if there are too few."""
    rest = flags
    for _ in range(number):
        if not rest:
            return 0
        rest &= rest - 1
    return flags ^ rest


@helper
def _with_kickers(me: Seat, bare: int, rank: int, length: int) -> Move:
    """A trio or an aeroplane, with the lowest loose singles or pairs that can be spared."""
    spare = _groups(me.loose) & ~whole_ranks(span(rank, length))
    spare &= whole_ranks(CHAIN_RANKS) if tally(at_least(spare, 1)) > length + 1 else -1
    singles, pairs = _lowest_of(exactly(spare, 1), length), _lowest_of(exactly(spare, 2), length)
    if pairs and (not singles or singles > ranks_up(pairs, 4)):
        return _move(TRIO_PAIR if bare == TRIO else AEROPLANE_PAIRS, rank, length, 2 * pairs)
    if singles:
        return _move(TRIO_SINGLE if bare == TRIO else AEROPLANE_SINGLES, rank, length, singles)
    return _move(bare, rank, length, 0)


@helper
def _lowest_chain(me: Seat) -> Move:
    chained = me.hand - me.loose
    rank = lowest(chained)
    kind, length = AEROPLANE + 1, 0
    while kind > AEROPLANE or length < SHORTEST[kind]:
        kind -= 1
        length = lowest((~at_least(chained, WIDTH[kind]) >> (4 * rank)) & below(TWO + 1))
    return _with_kickers(me, kind, rank, length) if kind == AEROPLANE else _move(kind, rank, length, 0)


@helper
def _bomb(me: Seat, top: Move) -> Move:
    ranks = at_least(me.hand, 4) & ~below(top.rank + 1 if top.kind == BOMB else 0)
    if ranks:
        return _move(BOMB, lowest(ranks), 1, 0)
    return _move(ROCKET, SMALL_JOKER, 2, 0) if me.hand & JOKERS == JOKERS else _pass()


@helper
def _beatable(groups: int, unseen: int, width: int) -> int:
    return exactly(groups, width) & below(highest(at_least(unseen, width) | 1))


@helper
def _losers(me: Seat, unseen: int) -> int:
    """How many leads could be taken from this hand, once its trios have carried off the worst."""
    groups = _groups(me.loose)
    return tally(_beatable(groups, unseen, 1) | _beatable(groups, unseen, 2)) - tally(exactly(groups, 3))


@helper
def lead(me: Seat, following: Seat, last: Seat) -> Move:
    groups, unseen = _groups(me.loose), following.hand + last.hand
    singles, pairs, trios = exactly(groups, 1), exactly(groups, 2), exactly(groups, 3)
    if following.team == me.team and following.left == 1 and me.hand & whole_ranks(below(TEN)):
        return _move(SINGLE, lowest(me.hand), 1, 0)
    if me.hand != me.loose:
        return _lowest_chain(me)
    if not groups:
        return _bomb(me, _pass())
    if trios and (lowest(trios) < ACE or tally(singles | pairs) <= 2):
        return _with_kickers(me, TRIO, lowest(trios), 1)
    losers = _beatable(groups, unseen, 1) | _beatable(groups, unseen, 2)
    nearest = min(following.left if following.team != me.team else 99, last.left if last.team != me.team else 99)
    ranks = singles | pairs
    if tally(losers) <= 1 and ranks != losers:  # cash the winners, and go out on the loser
        ranks ^= losers
    elif nearest == 1:
        ranks = pairs or one(highest(singles))
    elif nearest == 2:
        ranks = singles or pairs
    return _move(PAIR if ranks & -ranks & pairs else SINGLE, lowest(ranks), 1, 0)


@helper
def _answer(me: Seat, top: Move, ranks: int, is_blocking: bool) -> Move:
    """A play of the top's kind from one of these ranks, if it can find its kickers."""
    if not ranks:
        return _pass()
    rank, wings, width = (
        highest(ranks) if is_blocking else lowest(ranks),
        WINGS[top.kind] * top.length,
        WING_WIDTH[top.kind],
    )
    if not wings:
        return _move(top.kind, rank, top.length, 0)
    spare = _groups(me.loose) & ~whole_ranks(span(rank, top.length))
    kickers = _lowest_of(exactly(spare, width), wings) or _lowest_of(at_least(spare, width), wings)
    return _move(top.kind, rank, top.length, width * kickers) if kickers else _pass()


@helper
def follow(me: Seat, following: Seat, last: Seat, top: Move, owner: Seat) -> Move:
    if top.kind == ROCKET:
        return _pass()
    answer, in_danger = _pass(), owner.left <= DANGER
    possible = higher_starts(me.hand, top) if top.kind != BOMB else 0
    if possible:
        groups = _groups(me.loose)
        fitting = (
            possible & exactly(groups, WIDTH[top.kind]) if top.length == 1 else higher_starts(me.hand - me.loose, top)
        )
        is_blocking = top.kind <= PAIR and following.team != me.team and following.left == WIDTH[top.kind]
        if owner.team == me.team:
            answer = _answer(me, top, fitting, is_blocking)
            is_cheap = top.kind <= PAIR and (answer.rank < ACE or (is_blocking and top.rank < ACE))
            return answer if is_cheap or answer.cards == me.hand else _pass()
        if not fitting and (in_danger or is_blocking or top.kind >= STRAIGHT or me.style == AGGRESSIVE):
            fitting = possible & ~at_least(me.loose - groups, 1)
        answer = _answer(me, top, fitting or (possible & at_least(groups, 1) & ~below(ACE)), is_blocking)
    elif owner.team == me.team:
        return answer
    has_bomb = _groups(me.loose) != me.loose
    if answer.kind == PASS and has_bomb and (in_danger or _losers(me, following.hand + last.hand) <= 1):
        answer = _bomb(me, top)
    power = answer.rank + TIER * is_bomb(answer.kind)
    return _pass() if me.style == CONSERVATIVE and holds_back(power, owner.left, me.left) else answer


@helper
def _without_cards(me: Seat, cards: int) -> Seat:
    hand, loose = me.hand - cards, saturating_minus(me.loose, cards)
    if loose != me.loose - cards:
        loose = plan_hand(hand).loose
    return Seat(hand, loose, me.left - total(cards), me.team, me.style)


@helper
def _play_out(me: Seat, following: Seat, last: Seat, move: Move, top: Move, since: int) -> int:
    """What the stake is multiplied by, negative if the first seat loses. The top was played `since` turns ago."""
    team, multiplier = me.team, 1
    while True:
        if move.kind != PASS:
            me, top, since = _without_cards(me, move.cards), move, 0
            multiplier *= 2 if is_bomb(move.kind) else 1
            if not me.left:
                return multiplier if me.team == team else -multiplier
        me, following, last, since = following, last, me, since + 1
        if since == SEATS:
            move = lead(me, following, last)
        else:
            move = follow(me, following, last, top, last if since == 1 else following)


@kernel
def loose_cards(worlds: np.ndarray) -> np.ndarray:
    loose = np.empty_like(worlds)
    for world, seat in np.ndindex(worlds.shape):
        hand = wide(worlds[world, seat])
        loose[world, seat] = loose[0, seat] if world and hand == worlds[0, seat] else plan_hand(hand).loose
    return loose


@helper
def _seat(hands: np.ndarray, loose: np.ndarray, teams: np.ndarray, styles: np.ndarray, seat: int) -> Seat:
    return Seat(hands[seat], loose[seat], total(hands[seat]), wide(teams[seat]), styles[seat])


@helper
def _of_record(move: Record) -> Move:
    return Move(wide(move.kind), wide(move.rank), wide(move.length), move.cards)


@kernel
def play_out(table: Record, first: Record, worlds: np.ndarray, loose: np.ndarray, styles: np.ndarray) -> np.ndarray:
    """The multiplier in each world after this move. After a bid, the bidder is the landlord and leads."""
    turn, multipliers = wide(table.turn), np.empty(len(worlds), np.int64)
    teams = (np.arange(SEATS) != turn).astype(np.int8) if first.kind >= BID else table.teams.copy()
    for world in range(len(worlds)):
        me = _seat(worlds[world], loose[world], teams, styles, turn)
        following = _seat(worlds[world], loose[world], teams, styles, after(turn, 1))
        last = _seat(worlds[world], loose[world], teams, styles, after(turn, 2))
        move = lead(me, following, last) if first.kind >= BID else _of_record(first)
        multipliers[world] = _play_out(
            me, following, last, move, _of_record(table.top), (turn - table.top.seat) % SEATS
        )
    return multipliers
