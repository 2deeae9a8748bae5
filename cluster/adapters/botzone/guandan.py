"""GuanDan, one deal a match."""

from typing import Any

import numpy as np

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING
from cardkit.jit import Record
from cardkit.tables import Tables
from cluster.adapters.botzone.exchange import Request, checked, take_from
from cluster.adapters.botzone.guandan_cards import FACE_OF, as_cards, claim_for, read_move
from cluster.agents.base import Agent
from guandan_env.cards import BIG_JOKER_FACE, copies, store
from guandan_env.game import GAME
from guandan_env.moves import LEAD
from guandan_env.plays import PASS, RETURN, TRIBUTE, beats, write_move
from guandan_env.positions import blank_table
from guandan_env.referee import gifts
from guandan_env.spelling import FACES, read_level, spell_cards
from guandan_env.table import PAYING, SEATS, after, partner, team
from guandan_env.tribute import is_double


def _finish_order(known: Request) -> list[int]:
    """One that fits who pays whom. The site names only the first and the last."""
    first, last = range(SEATS)[known["first"]], range(SEATS)[known["last"]]
    middle = sorted(
        set(range(SEATS)) - {first, last}, key=lambda seat: (seat == partner(first)) != (known["tribute"] == 2)
    )
    return [first, *middle, last]


def _level_of(known: Request) -> int:
    """Given a level for each team, the deal is at that of the last deal's winners."""
    level = known["level"]
    return read_level(str(level[team(known.get("first") or 0)] if isinstance(level, list) else level))


def _gift_of(known: Request, key: str, seat: int) -> int:
    given = known[key][str(seat)]
    return checked(given if isinstance(given, list) else [given], len(FACE_OF))[0]


class GuandanBot:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._hand: list[int] = []

    def hear(self, request: Request) -> None:
        self._stage, self._known = request["stage"], request.get("global", request)  # some forms are flat
        if self._stage == "deal":
            self._seat, self._dealt = range(SEATS)[request["your_id"]], checked(request["deliver"], len(FACE_OF))
            self._played: set[int] = set()
        if not self._played:
            self._open()
        if self._stage == "play":
            self._catch_up(request["history"])

    def answer(self) -> list[Any]:
        table = self._table
        if self._stage == "deal" or (self._stage != "play" and self._known.get("resist")):
            return []
        if table.phase == OVER or table.left[self._seat] != len(self._hand):
            raise InputError("by the requests so far, it is not this bot's turn with these cards")
        table.turn = self._seat
        hand = [card for card in self._hand if self._stage == "play" or card in self._dealt]  # a tribute cannot go back
        store(table.hands[self._seat], as_cards(hand))
        moves = self._tables.advance(skip_forced=False).moves if self._stage == "play" else gifts(table)
        store(table.hands[self._seat], as_cards(self._hand))
        move = moves[self._agent.choose(self._tables.offer(moves))[0]]
        action = take_from(hand, [FACES[name] for name in spell_cards(move.cards).split()], FACE_OF.__getitem__)
        return [action, claim_for(move, action, self._level)] if self._stage == "play" else action

    def said(self, response: Any) -> None:
        if self._stage == "play":
            self._follow(self._seat, response)
            self._hand = [card for card in self._hand if card not in self._played]

    def _open(self) -> None:
        """Set the table up afresh, with whatever has been given so far."""
        known = self._known
        self._level, self._hand = _level_of(known), list(self._dealt)
        self._tables = Tables.holding(GAME, blank_table(GAME.rules("botzone"), self._level))
        self._table = table = self._tables.state[0]
        if self._stage == "deal" or not known["tribute"]:
            return
        table.start.previous = order = _finish_order(known)
        if known.get("resist"):
            table.turn = order[0]
            if not is_double(table.start):  # of two payers, the site does not say who holds which
                store(table.shown[order[-1]], copies(BIG_JOKER_FACE, 2))
            return
        table.phase, table.turn = PAYING, after(order[0], 1) if is_double(table.start) else order[-1]
        if self._stage != "tribute":
            self._exchange(TRIBUTE, "tribute_cards")
        if self._stage == "play":
            self._exchange(RETURN, "return_cards")

    def _exchange(self, kind: int, key: str) -> None:
        """The site says only who gave what. The engine works out who gets it."""
        table, given = self._table, {}
        for _ in range(1 + is_double(table.start)):
            gift, card = LEAD.copy(), _gift_of(self._known, key, table.turn)
            given[int(table.turn)] = card
            write_move(gift, kind, FACE_OF[card] // 4, as_cards([card]), self._level)
            self._play(gift)
        if self._seat in given:
            self._hand.remove(given[self._seat])
        elif table.exchanges_with[self._seat] in given:
            self._hand.append(given[table.exchanges_with[self._seat]])

    def _catch_up(self, history: Any) -> None:
        """An entry is a move with its player, or else slot i holds the move of seat me + i."""
        moves = [
            (entry["player"], entry["response"]) if isinstance(entry, dict) else (after(self._seat, slot), entry)
            for slot, entry in enumerate(history)
            if entry
        ]
        own = [place for place, (seat, _) in enumerate(moves) if seat == self._seat]
        cards_before = len(self._played)
        for seat, response in moves[own[-1] + 1 if own else 0 :]:
            self._follow(range(SEATS)[seat], response)
        must_lead = len(self._played) == cards_before
        while self._is_contested and (must_lead or self._table.turn != self._seat):
            self._play(LEAD)

    def _follow(self, seat: int, response: Any) -> None:
        """Passes that the history has dropped are filled in, and moves that it repeats are left out."""
        table, move = self._table, read_move(response, self._level)
        if (
            table.phase == OVER
            or move.card_count > table.left[seat]
            or (move.kind != PASS and self._played & set(response[0]))
        ):
            return
        if move.kind == PASS:
            if self._is_contested and table.turn == seat:
                self._play(move)
            return
        while self._is_contested and not (table.turn == seat and beats(move.kind, move.power, table.top)):
            self._play(LEAD)
        table.turn = seat
        self._played |= set(response[0])
        self._play(move)

    @property
    def _is_contested(self) -> bool:
        return bool(self._table.phase == PLAYING and self._table.top.kind != PASS)

    def _play(self, move: Record) -> None:
        self._tables.play(self._tables.rows, np.array([move]))
