"""A person at a table with agents, deal after deal. It can be stored after any move, and taken up again."""

import logging
from collections.abc import Sequence
from datetime import datetime
from time import time
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from cardkit.errors import IllegalMoveError, InputError
from cardkit.game import NOBODY, OVER, PASS, Play
from cardkit.jit import Record
from cardkit.matches import has_matches
from cardkit.reasons import plan_of
from cardkit.tables import Tables
from cluster.agents.advice import rank_moves
from cluster.agents.base import Agent, Assessor
from cluster.errors import RunError
from cluster.games import load_game
from cluster.serving.table.scenes import Scene, Stage, card_names
from cluster.serving.table.scorebook import Scorebook
from cluster.storage.records import deal_out, describe_deal

HINTS = 3
log = logging.getLogger(__name__)


class Stored(BaseModel):
    format: Literal[1] = 1
    game: str
    rules: str
    lineup: list[str]  # the person, and then the agents in the order of play
    touched: float = 0
    # The deal under way, or the last.
    deal: int = 0
    start: dict[str, Any] = {}
    suits_seed: int = 0
    moves: list[Play] = []
    picked: dict[int, list[str]] = {}  # by move, the very cards that the person played
    record: str = ""  # the name of its file
    is_recorded: bool = False


class Sitting:
    def __init__(self, stored: Stored, agents: Sequence[Agent], scorebook: Scorebook, rng: np.random.Generator) -> None:
        self.stored, self.game = stored, load_game(stored.game)
        self._agents, self._scorebook, self._rng = agents, scorebook, rng
        self._rules = self.game.rules(stored.rules)
        self._match = self.game.match if has_matches(self.game, self._rules) else None
        if stored.deal:
            self._lay_out()
            for number, play in enumerate(stored.moves):
                self._make(self.game.notation.referee(self._table, play), stored.picked.get(number, ()))

    @property
    def step(self) -> tuple[int, int]:
        return self.stored.deal, int(self._table.length)

    def deal(self) -> list[Scene]:
        """Begin the next deal. Like a move, it gives each scene up to the person's turn."""
        stored = self.stored
        if stored.deal and self._table.phase != OVER:
            raise InputError("this deal is not over")
        starts, winner = self._next_deal(self._rng)
        if self._match and winner != NOBODY:
            starts = self._match.first_deals(self._rules, 1, self._rng)
        stored.deal, stored.start = stored.deal + 1, self.game.notation.describe_start(starts[0])
        stored.moves, stored.picked, stored.is_recorded = [], {}, False
        stored.suits_seed = int(self._rng.integers(2**31))
        stored.record = f"{datetime.now():%Y%m%d-%H%M%S-%f}-{stored.game}.parquet"
        return self._play_on(self._lay_out())

    def move(self, claim: Play) -> list[Scene]:
        move = self._judge(claim._replace(cards=claim.cards.replace("D", "♦")))  # the page's D is never a joker
        self.stored.picked[len(self.stored.moves)] = picked = card_names(claim.cards)
        return self._play_on(self._make(move, picked))

    def hint(self, adviser: Assessor) -> list[dict[str, Any]]:
        if self._table.phase == OVER:
            raise InputError("the deal is over")
        ranked = rank_moves(adviser, self._tables.advance(skip_forced=False), HINTS)
        return [move | {"cards": self._stage.suits.dress(self._seat, card_names(move["cards"]))} for move in ranked]

    def plan(self) -> list[list[str]]:
        """The person's cards, play by play, from the strongest."""
        plays = sorted(plan_of(self.game, self._table, self._seat), key=lambda play: -play.power)
        names = [card_names(self.game.notation.spell(play).cards)[::-1] for play in plays]
        dressed = iter(self._stage.suits.dress(self._seat, (name for play in names for name in play)))
        return [[next(dressed) for _ in play] for play in names]

    def view(self, scenes: Sequence[Scene] = ()) -> dict[str, Any]:
        options, stored = self._tables.advance(skip_forced=False).moves, self.stored
        return {
            "game": stored.game,
            "rules": stored.rules,
            "deal": stored.deal,
            "seat": self._seat,
            "players": self._by_seat(),
            "scenes": scenes or [self._stage.scene()],
            "plays": self._stage.moves,
            "can_only_pass": bool(len(options) == 1 and options[0].kind == PASS),
            "tally": self._scorebook.tally(stored.game, stored.lineup),
            "ending": self._ending() if self._table.phase == OVER else None,
        }

    def _by_seat(self) -> list[str]:
        return [self.stored.lineup[(seat - self._seat) % self.game.seats] for seat in range(self.game.seats)]

    def _next_deal(self, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """Its start, and a seat of the side that has won the match instead, or NOBODY."""
        if not self._match:
            return self.game.draw(self._rules, 1, rng), NOBODY
        starts = self._match.first_deals(self._rules, 1, rng)
        return starts, self._match.carry_over(self._tables.state, starts)[0] if self.stored.deal else NOBODY

    def _ending(self) -> dict[str, Any]:
        ending: dict[str, Any] = {"record": self.stored.record if self.stored.is_recorded else None}
        if not self._match:
            return ending
        (start,), winner = self._next_deal(np.random.default_rng(0))
        if winner != NOBODY:
            return ending | {"won_match": bool(self._table.teams[winner] == self._table.teams[self._seat])}
        return ending | {"team_levels": self.game.notation.describe_start(start)["team_levels"]}

    def _lay_out(self) -> Scene:
        stored = self.stored
        self._seat = 0 if self._match else (stored.deal - 1) % self.game.seats  # seat 0 bids first
        self._tables: Tables = deal_out(self.game, self.game.notation.read_start(stored.start))
        self._table = self._tables.state[0]
        self._stage = Stage(self.game, self._table, [self._seat], np.random.default_rng(stored.suits_seed))
        return self._stage.scene()

    def _make(self, move: Record, picked: Sequence[str] = ()) -> Scene:
        if len(self.stored.moves) == self._table.length:
            self.stored.moves.append(self.game.notation.spell(move))
        self._tables.play(self._tables.rows, move[None])
        return self._stage.scene(picked)

    def _judge(self, claim: Play) -> Record:
        """A reading has to be declared only if several would be legal."""
        try:
            return self.game.notation.referee(self._table, claim)
        except IllegalMoveError as error:
            if error.reason != "ambiguous":
                raise
            legal, refusal = [], error
            for reading in error.plays:
                try:
                    legal.append(self.game.notation.referee(self._table, reading))
                except IllegalMoveError as too_weak:
                    refusal = too_weak
            if len(legal) == 1:
                return legal[0]
            error.plays = list(map(self.game.notation.spell, legal))
            raise (error if legal else refusal) from None

    def _play_on(self, first: Scene) -> list[Scene]:
        scenes, table, self.stored.touched = [first], self._table, time()
        while table.phase != OVER and table.turn != self._seat:
            choices = self._tables.advance(skip_forced=False)
            agent = self._agents[(table.turn - self._seat) % self.game.seats - 1]
            scenes.append(self._make(choices.moves[agent.choose(choices)[0] if len(choices.moves) > 1 else 0]))
        if table.phase == OVER:
            try:
                self._scorebook.add(self.stored.record, describe_deal(self.game, table, self._by_seat()))
                self.stored.is_recorded = True
            except (RunError, OSError) as error:
                log.error("%s", error)
        return scenes
