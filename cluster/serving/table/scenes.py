"""A table as the page draws it. Whatever the browser learns of a deal passes through here."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from cardkit.game import LEADING, OPENING, OVER, OVER_PARTNER, PASS, PLAYING, Game, stance
from cardkit.jit import Record
from cardkit.reasons import unseen_by

Scene = dict[str, Any]


def card_names(text: str) -> list[str]:
    return re.findall("[SHCD]?[2-9TJQKABR]", text)


class Suits:
    """Doudizhu's engine knows only ranks, so its cards get suits here, for show. Other names pass unchanged."""

    def __init__(self, seats: int, rng: np.random.Generator) -> None:
        self._free = {rank: [suit + rank for suit in rng.permutation([*"SHCD"])] for rank in "23456789TJQKA"}
        self._free |= {"B": ["SB"], "R": ["HR"]}
        self.held: list[list[str]] = [[] for _ in range(seats)]  # those that have been seen, and not yet played

    def take(self, seat: int, names: Iterable[str]) -> list[str]:
        """For cards that have not been seen before."""
        cards = [self._free[name].pop() for name in names]
        self.held[seat] += cards
        return cards

    def dress(self, seat: int, names: Iterable[str]) -> list[str]:
        dressed: list[str] = []
        for name in names:
            alike = [card for card in self.held[seat] if card[1] == name and card not in dressed]
            dressed += [name] if len(name) > 1 else alike[:1] or self.take(seat, [name])
        return dressed

    def play(self, seat: int, names: Iterable[str], picked: Collection[str]) -> list[str]:
        self.held[seat].sort(key=lambda card: card not in picked)
        dressed = self.dress(seat, names)
        self.held[seat] = [card for card in self.held[seat] if card not in dressed]
        return dressed


class Stage:
    """Follows one deal, move by move, for a viewer who may see the hands in `face_up`, and all at its end."""

    def __init__(self, game: Game, table: Record, face_up: Sequence[int], rng: np.random.Generator) -> None:
        self._game, self._table, self._face_up = game, table, face_up
        self.suits = Suits(game.seats, rng)
        self.moves: list[dict[str, Any]] = []  # of the card play
        self._extra: list[str] = []
        self._followed = 0

    def scene(self, picked: Collection[str] = ()) -> Scene:
        """`picked` are the very cards that a person has just played."""
        game, table = self._game, self._table
        facts = game.notation.public_facts(table)
        if facts.get("extra"):
            facts["extra"] = self._extra = self._extra or self.suits.take(facts["landlord"], facts["extra"])
        for move, faced in zip(
            table.history[self._followed : table.length], table.faced[self._followed :], strict=False
        ):
            if faced.stance != OPENING:
                play, seat = game.notation.spell(move), int(move.seat)
                cards = self.suits.play(seat, card_names(play.cards), picked)
                self.moves.append(
                    play._asdict() | {"seat": seat, "cards": cards, "leads": bool(faced.stance == LEADING)}
                )
        self._followed = table.length
        trick = next((place for place in reversed(range(len(self.moves))) if self.moves[place]["leads"]), 0)
        face_up = range(game.seats) if table.phase == OVER else self._face_up
        return facts | {
            "step": int(table.length),
            "turn": None if table.phase == OVER else int(table.turn),
            "must_lead": bool(table.phase == PLAYING and table.top.kind == PASS),
            "left": table.left.tolist(),
            "hands": [
                self.suits.dress(seat, game.notation.hand_of(table, seat)) if seat in face_up else None
                for seat in range(game.seats)
            ],
            "unseen": Counter(card[-1] for card in unseen_by(game, table, self._face_up[0])),
            "is_over_partner": bool(stance(table) == OVER_PARTNER),
            "trick": self.moves[trick:],
            "plays_made": len(self.moves),
            "scores": table.scores.tolist() if table.phase == OVER else None,
        }
