"""FightTheLandlord2. Cards are 0 to 53: four of each rank from the 3 up, and then the jokers."""

from typing import Any

import numpy as np

from cardkit.bits import one
from cardkit.errors import InputError
from cardkit.game import PLAYING, Play
from cardkit.jit import Record
from cardkit.tables import Tables
from cluster.adapters.botzone.exchange import Request, checked, take_from
from cluster.agents.base import Agent
from doudizhu_env.cards import ACE, DECK, HAND_SIZE, LARGEST_HAND
from doudizhu_env.game import GAME
from doudizhu_env.moves import LEAD, readings
from doudizhu_env.plays import BID, PASS, SHUTTLE, write_move
from doudizhu_env.positions import blank_table
from doudizhu_env.rules import BOTZONE_KICKERS
from doudizhu_env.spelling import RANK_NAMES, spell_cards
from doudizhu_env.table import BIDDING, SEATS, after


def rank_of(card: int) -> int:
    return card // 4 + (card == len(DECK) - 1)


def _counts(cards: Any) -> int:
    if len(set(cards)) < len(cards) or len(cards) > LARGEST_HAND:
        raise InputError(f"{cards!r:.100} cannot come from one hand")
    return sum(one(rank_of(card)) for card in checked(cards, len(DECK)))


def read_move(cards: Any) -> Record:
    """A shuttle with wings is read as one that only a bomb can beat, since we never play another."""
    move, counts = LEAD.copy(), _counts(cards)
    if counts and (known := readings(counts, BOTZONE_KICKERS)):
        return known[0]
    if counts:
        write_move(move, SHUTTLE, ACE, 2, counts)
    return move


class DoudizhuBot:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._hand: list[int] = []
        self._bids: list[int] = []  # those that we know of

    def hear(self, request: Request) -> None:
        if "own" in request:
            self._hand = checked(request["own"], len(DECK))
        if "history" not in request:
            self._seat, self._bids = len(request["bid"]), list(request["bid"])
            self._begin(self._bids)
            return
        if "landlord" in request:
            self._take_seats(request)
        for step, cards in zip(range(1, SEATS), request["history"], strict=True):
            if self._table.turn == after(self._seat, step):  # not so before the landlord's first lead
                self._play(read_move(cards))

    def answer(self) -> int | list[int]:
        table = self._table
        if table.turn != self._seat or table.phase < PLAYING or table.left[self._seat] != len(self._hand):
            raise InputError("by the requests so far, it is not this bot's turn with these cards")
        table.hands[self._seat] = _counts(self._hand)
        choices = self._tables.advance(skip_forced=False)
        move = choices.moves[self._agent.choose(choices)[0]]
        if move.kind == BID:
            return int(move.rank)
        return take_from(self._hand, list(spell_cards(move.cards)), lambda card: RANK_NAMES[rank_of(card)])

    def said(self, response: Any) -> None:
        if self._table.phase == BIDDING:
            self._bids.append(response)
        else:
            self._hand = [card for card in self._hand if card not in response]
            self._play(read_move(response))

    def _begin(self, bids: list[int], extra: int = 0) -> None:
        self._tables = Tables.holding(GAME, blank_table(GAME.rules("botzone"), extra))
        self._table = self._tables.state[0]
        for bid in bids:
            if self._table.phase == BIDDING:
                self._play(GAME.notation.referee(self._table, Play("Bid", str(bid), "")))

    def _take_seats(self, request: Request) -> None:
        """The site does not tell of later seats' bids. All but the landlord's are taken as passes."""
        self._seat, landlord, extra = range(SEATS)[request["pos"]], request["landlord"], request["publiccard"]
        known = self._bids if len(self._bids) == self._seat + 1 else []
        later = [request["finalbid"] * (seat == landlord) for seat in range(len(known), SEATS)]
        if len(extra) != LARGEST_HAND - HAND_SIZE:
            raise InputError(f"the landlord takes 3 extra cards, not {extra!r:.100}")
        self._begin(known + later, _counts(extra))
        self._bids = []
        self._hand += extra if landlord == self._seat else []

    def _play(self, move: Record) -> None:
        table = self._table
        if (
            table.phase < PLAYING
            or move.card_count > table.left[table.turn]
            or (table.phase == PLAYING and move.kind == table.top.kind == PASS)
        ):
            raise InputError(f"seat {table.turn} cannot have played {spell_cards(move.cards) or 'a pass'}")
        self._tables.play(self._tables.rows, np.array([move]))
