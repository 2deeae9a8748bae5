"""Whole games over Botzone's protocol, against a judge that knows every hand and refuses any illegal answer."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import typer

from cardkit.game import NOBODY, OVER, PLAYING, Play
from cardkit.tables import Tables
from cluster import load_agent
from cluster.adapters.botzone.doudizhu import DoudizhuBot
from cluster.adapters.botzone.exchange import Bot, Exchange
from cluster.adapters.botzone.guandan import GuandanBot
from cluster.agents.base import Agent
from doudizhu_env.game import GAME as DOUDIZHU
from guandan_env.game import GAME as GUANDAN
from guandan_env.moves import readings
from guandan_env.spelling import FACES, RANK_NAMES, read_cards
from guandan_env.table import PAYING

# Spelled apart from the bots' own tables, so that a slip in either shows.
GUANDAN_CARDS = ([suit + rank for rank in "A23456789TJQK" for suit in "HDSC"] + ["SB", "HR"]) * 2
DOUDIZHU_CARDS = [rank for rank in "3456789TJQKA2" for _ in range(4)] + ["B", "R"]


class Seat:
    """Each turn it is either restarted with the whole story, or kept running."""

    def __init__(self, new_bot: Callable[[], Bot], rng: np.random.Generator, restarts: float) -> None:
        self._exchange, self._rng, self._restarts = Exchange(new_bot), rng, restarts
        self.story: dict[str, list[Any]] = {"requests": [], "responses": []}

    def ask(self, request: dict[str, Any]) -> Any:
        self.story["requests"].append(json.loads(json.dumps(request)))
        line = json.dumps(self.story if self._rng.random() < self._restarts else request)
        self.story["responses"].append(json.loads(self._exchange.respond(line))["response"])
        return self.story["responses"][-1]


def _spend(hand: set[int], cards: list[int]) -> None:
    assert len(set(cards)) == len(cards) and hand >= set(cards), f"{cards} are not in {hand}"
    hand -= set(cards)


def play_doudizhu(seats: list[Seat], rng: np.random.Generator) -> Counter[str]:
    pack, starts = rng.permutation(54).tolist(), DOUDIZHU.draw(DOUDIZHU.rules("botzone"), 1, rng)
    starts["deck"] = ["3456789TJQKA2BR".index(DOUDIZHU_CARDS[card]) for card in pack]
    tables, dealt = Tables.dealt(DOUDIZHU, starts), [pack[first : first + 17] for first in (0, 17, 34)]
    table, bids, seen = tables.state[0], list[int](), Counter[str]()

    def play(claim: Play) -> None:
        move = DOUDIZHU.notation.referee(table, claim)
        seen[DOUDIZHU.notation.spell(move).type] += 1
        tables.play(tables.rows, np.array([move]))

    while table.phase != PLAYING:
        bids.append(seats[table.turn].ask({"own": dealt[table.turn], "bid": bids}))
        play(Play("Bid", str(bids[-1]), ""))
    hands, moves = [set(hand) for hand in dealt], list[list[int]]([[], []])
    hands[table.landlord] |= set(pack[51:])
    while table.phase != OVER:
        seat, request = int(table.turn), dict[str, Any](history=moves[-2:])
        if len(moves) < 5:
            request |= {"own": dealt[seat], "publiccard": pack[51:], "pos": seat}
            request |= {"landlord": int(table.landlord), "finalbid": int(table.bid)}
        moves.append(seats[seat].ask(request))
        _spend(hands[seat], moves[-1])
        play(Play("", "", "".join(DOUDIZHU_CARDS[card] for card in moves[-1])))
    return seen


def _claimed(action: list[int], claim: list[int], level: int) -> Play:
    """The claim is read with no card wild, and in suits that keep it inside two decks."""
    real, said = [GUANDAN_CARDS[card] for card in action], [GUANDAN_CARDS[card] for card in claim]
    for card, stand_in in zip(real, said, strict=True):
        assert card == stand_in or (card == f"H{RANK_NAMES[level]}" and stand_in[1] not in "BR")
    ranks = sorted(card[1] for card in said)
    if not ranks or (len(ranks) >= 4 and len(set(ranks)) == 1):
        return Play("Bomb" * bool(ranks), "".join(ranks[:1]), " ".join(real))
    absent = next(rank for rank in range(13) if RANK_NAMES[rank] not in ranks)
    (reading,) = readings(read_cards(" ".join(said)), absent)
    return GUANDAN.notation.spell(reading)._replace(cards=" ".join(real))


def play_guandan(seats: list[Seat], rng: np.random.Generator) -> Counter[str]:
    pack, starts = rng.permutation(108).tolist(), GUANDAN.draw(GUANDAN.rules("botzone"), 1, rng)
    starts["deck"], starts["leader"] = [FACES[GUANDAN_CARDS[card]] for card in pack], 0
    tables, dealt = Tables.dealt(GUANDAN, starts), [pack[first : first + 27] for first in range(0, 108, 27)]
    table, hands, seen = tables.state[0], [set(hand) for hand in dealt], Counter[str]()
    order, level = table.start.previous.tolist(), int(table.level)
    payers = 0 if order[0] == NOBODY else 1 + (order[1] == (order[0] + 2) % 4)
    known: dict[str, Any] = {"level": RANK_NAMES[level].replace("T", "0"), "tribute": payers}
    known |= {"first": order[0] if payers else None, "last": order[3] if payers else None}

    def play(claim: Play) -> None:
        move = GUANDAN.notation.referee(table, claim)
        seen[GUANDAN.notation.spell(move).type] += 1
        tables.play(tables.rows, np.array([move]))

    for seat, hand in enumerate(dealt):
        assert seats[seat].ask({"stage": "deal", "deliver": hand, "your_id": seat, "global": known}) == []
    known |= {"resist": bool(payers and table.phase == PLAYING), "tribute_cards": {}, "return_cards": {}}
    for stage, givers in (("tribute", order[4 - payers :]), ("return", order[:payers])) if known["resist"] else ():
        for seat in givers:
            assert seats[seat].ask({"stage": stage, "global": known}) == []
            known[f"{stage}_cards"][seat] = -1
        seen["resisted"] += stage == "tribute"
    while table.phase != PLAYING:
        seat, stage = int(table.turn), "tribute" if table.phase == PAYING else "return"
        (card,) = seats[seat].ask({"stage": stage, "global": known})
        _spend(hands[seat], [card])
        known[f"{stage}_cards"][seat] = card if rng.random() < 0.5 else [card]
        play(Play("", "", GUANDAN_CARDS[card]))
    for giver, card in () if known["resist"] else (known["tribute_cards"] | known["return_cards"]).items():
        hands[table.exchanges_with[giver]] |= set(np.ravel(card).tolist())

    moves, latest, by_slot = list[Any]([[]] * 4), list[Any]([[]] * 4), rng.random() < 0.3
    while table.phase != OVER:
        seat = int(table.turn)
        history = latest[seat:] + latest[:seat] if by_slot else moves[-4:]
        request = {"stage": "play", "global": known, "history": history, "done": table.order[: table.out].tolist()}
        action, claim = latest[seat] = seats[seat].ask(request)
        moves.append({"player": seat, "response": latest[seat]})
        _spend(hands[seat], action)
        seen["claims"] += action != claim
        play(_claimed(action, claim, level))
    return seen


def play_games(game: str, agent: Agent, games: int, seed: int = 0, restarts: float = 0.05) -> Counter[str]:
    """How often each type of move came up."""
    rng, seen = np.random.default_rng(seed), Counter[str]()
    bot, play, size = (GuandanBot, play_guandan, 4) if game == "guandan" else (DoudizhuBot, play_doudizhu, 3)
    for _ in range(games):
        seen += play([Seat(partial(bot, agent), rng, restarts) for _ in range(size)], rng)
    return seen


def main(game: str, agent: str = "pretrained", games: int = 1000, seed: int = 0) -> None:
    seen = play_games(game, load_agent(game, agent, seed), games, seed)
    print(f"{games:,} games with no illegal answer:", dict(seen.most_common()))


if __name__ == "__main__":
    typer.run(main)
