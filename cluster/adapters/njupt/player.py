"""One seat's side of the protocol, without sockets."""

from pathlib import Path

import numpy as np

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING
from cardkit.tables import Tables
from cluster import load_agent
from cluster.adapters.njupt.actions import Action, Message, decoded, to_action, to_move
from cluster.agents.base import Agent
from guandan_env.cards import BIG_JOKER_FACE, HAND_SIZE, copies, minus, plus, store
from guandan_env.game import GAME
from guandan_env.plays import PASS
from guandan_env.positions import blank_table
from guandan_env.spelling import read_cards, read_level
from guandan_env.table import PAYING, RETURNING, SEATS, team

PHASES = {"play": PLAYING, "tribute": PAYING, "back": RETURNING}


def _level(value: str | int) -> int:
    return value - 2 if isinstance(value, int) else read_level(value)


class Player:
    """Follows the deal from the server's notices. What an `act` message says overrides what was followed."""

    def __init__(self, agent: str | Path | Agent) -> None:
        self._agent = load_agent(GAME.name, agent) if isinstance(agent, str | Path) else agent
        self._seat: int | None = None
        self._forget_deal()

    def handle(self, message: Message) -> int | None:
        """The index to answer with, or None if the message needs no answer."""
        try:
            if message["type"] == "act":
                return self._act(message)
            if message["stage"] in ("beginning", "episodeOver"):
                self._seat = message.get("myPos", self._seat)
                self._forget_deal()
            elif message["stage"] in (*PHASES, "anti-tribute"):
                self._notices.append(message)  # they wait for an `act`, since some servers name the level only there
        except (LookupError, TypeError, ValueError, SyntaxError) as error:
            raise InputError(f"cannot follow the server's message ({error!r}): {message!r:.200}") from None
        return None

    def _forget_deal(self) -> None:
        self._tables: Tables | None = None
        self._notices: list[Message] = []

    def _act(self, message: Message) -> int:
        actions, level = [decoded(action) for action in message["actionList"]], _level(message["curRank"])
        seat = self._seat if self._seat is not None else (message["curPos"] + 1) % SEATS
        if not self._tables:
            levels = _level(message["selfRank"]), _level(message["oppoRank"])
            self._tables = Tables.holding(
                GAME, blank_table(GAME.rules(), level, levels[::-1] if team(seat) else levels)
            )
        tables, table = self._tables, self._tables.state[0]
        while self._notices:
            self._follow(tables, self._notices.pop(0))
        if len(actions) == 1:
            return 0

        table.phase, table.turn = PHASES[message["stage"]], seat
        if "publicInfo" in message:
            table.left = [public["rest"] for public in message["publicInfo"]]
        store(table.hands[seat], read_cards(" ".join(message["handCards"])))
        following = actions[0][0] == "PASS"
        table.top = to_move(decoded(message["greaterAction"] if following else None), level)
        table.top.seat = message["greaterPos"] % SEATS if following else 0
        options = self._candidates(tables, actions) if table.phase == PLAYING else list(range(len(actions)))
        moves = np.array([to_move(actions[index], level) for index in options])
        return options[self._agent.choose(tables.offer(moves))[0]]

    @staticmethod
    def _candidates(tables: Tables, actions: list[Action]) -> list[int]:
        """Where the server lists each of our candidates, or failing that the same play in other suits."""

        def keys(action: Action) -> tuple[tuple, tuple]:
            name, rank, faces = action
            return (name, rank, *sorted(faces)), (name, rank, *sorted(face[-1] for face in faces))

        listed = {key: index for index, action in reversed(list(enumerate(actions))) for key in keys(action)}
        wanted = (keys(to_action(move)) for move in tables.advance(skip_forced=False).moves)
        found = (listed.get(exact, listed.get(similar)) for exact, similar in wanted)
        return list(dict.fromkeys(index for index in found if index is not None)) or [0]

    @staticmethod
    def _follow(tables: Tables, notice: Message) -> None:
        table = tables.state[0]
        if notice["stage"] == "anti-tribute":
            holders = set(notice["antiPos"])
            for seat in holders:
                store(table.shown[seat], copies(BIG_JOKER_FACE, 2 // len(holders)))
        elif notice["stage"] != "play":
            for giver, taker, face in notice["result"]:
                store(table.shown[giver], minus(table.shown[giver], read_cards(face)))
                store(table.shown[taker], plus(table.shown[taker], read_cards(face)))
                table.exchanges_with[taker] = giver
                table.left[giver], table.left[taker] = HAND_SIZE - 1, HAND_SIZE + 1
            if notice["stage"] == "back":
                table.left = HAND_SIZE
        else:
            move, seat = to_move(decoded(notice["curAction"]), int(table.level)), range(SEATS)[notice["curPos"]]
            is_idle = move.kind == PASS and (table.top.kind == PASS or not table.left[seat])
            can_go_on = (
                table.phase != OVER and table.length < len(table.history) and table.left[seat] >= move.card_count
            )
            if can_go_on and not is_idle:
                table.phase, table.turn = PLAYING, seat
                tables.play(tables.rows, np.array([move]))
