"""A server for one table, whose seats go to our agents or to outside clients."""

import asyncio
import logging
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from cardkit.errors import InputError
from cardkit.game import OVER, PLAYING, Rules
from cardkit.matches import Matches
from cardkit.tables import Tables
from cluster.adapters.njupt import messages
from cluster.adapters.njupt.actions import Message, to_action
from cluster.adapters.njupt.seats import Client
from cluster.agents.base import Agent, RuleAgent
from guandan_env.game import GAME
from guandan_env.moves import LEAD, legal_plays
from guandan_env.plays import PASS
from guandan_env.referee import gifts
from guandan_env.table import team

LARGEST_ANSWER = 4096  # bytes
log = logging.getLogger(__name__)


def _refuse_web_pages(socket: ServerConnection, request: Request) -> Response | None:
    """The contest's clients give the server itself as their origin. A page in a browser cannot."""
    hosts = request.headers.get_all("Host")
    if any(urlsplit(origin).netloc not in hosts for origin in request.headers.get_all("Origin")):
        return socket.respond(HTTPStatus.FORBIDDEN, "This referee does not serve other sites' pages.\n")
    return None


class Referee:
    def __init__(self, agents: Sequence[Agent | None], rules: Rules, seed: int | None, patience: float) -> None:
        """A seat whose agent is None goes to a client, in order of connection."""
        self._agents, self._rules, self._patience = agents, rules, patience
        self._rng = np.random.default_rng(seed)
        self._free = [seat for seat, agent in enumerate(agents) if agent is None]
        self._clients: dict[int, Client] = {}
        self._seated = asyncio.Event()
        self._deals_won, self._matches_won = [0, 0], [0, 0]

    async def host(self, host: str, port: int, matches: int) -> dict[str, Any]:
        """Under rules without matches, each match is a single deal."""
        try:
            server = await serve(
                self._admit,
                host,
                port,
                process_request=_refuse_web_pages,
                max_size=LARGEST_ANSWER,
                ping_interval=None,
                close_timeout=1,
            )
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        async with server:
            if self._free:
                log.info(
                    "Waiting for %d client(s) at ws://%s:%d/game/NAME",
                    len(self._free),
                    *server.sockets[0].getsockname()[:2],
                )
                await self._seated.wait()
            for number in range(1, matches + 1):
                self._matches_won[await self._play_match()] += 1
                await self._tell_all(messages.notice("gameOver", curTimes=number, settingTimes=matches))
                log.info(
                    "After match %d, seats 0 and 2 have won %d and seats 1 and 3 %d",
                    number,
                    *self._matches_won,
                )
            await self._tell_all(messages.notice("gameResult", victoryNum=self._matches_won * 2, draws=[0] * 4))
        faults = [
            {"seat": seat, "fault": client.fault} for seat, client in sorted(self._clients.items()) if client.fault
        ]
        return {"matches_won": self._matches_won, "deals_won": self._deals_won, "faults": faults}

    async def _admit(self, socket: ServerConnection) -> None:
        if not self._free:
            await socket.close(CloseCode.TRY_AGAIN_LATER, "the table is full")
            return
        seat = self._free.pop(0)
        self._clients[seat] = Client(seat, socket, self._patience)
        log.info("A client took seat %d", seat)
        if not self._free:
            self._seated.set()
        await socket.wait_closed()
        if not self._seated.is_set():  # it left before play began
            self._free = sorted([*self._free, seat])

    async def _tell_all(self, message: Message) -> None:
        for client in self._clients.values():
            await client.tell(message)

    async def _play_match(self) -> int:
        match = Matches(GAME, self._rules, 1, self._rng)
        while len(match.live):
            match.finish_deals(await self._play_deal(match.starts))
        return team(int(match.winners[0]))

    async def _play_deal(self, starts: np.ndarray) -> np.ndarray:
        tables = Tables.dealt(GAME, starts)
        table = tables.state[0]
        for seat, client in self._clients.items():
            await client.tell(messages.beginning(table, seat))
        if refusal := messages.anti_tribute(table):
            await self._tell_all(refusal)
        while table.phase != OVER:
            phase, top, moves = table.phase, table.top.copy(), await self._ask(tables)
            tables.play(tables.rows, moves)
            if phase == PLAYING:
                await self._tell_all(messages.played(table, top))
            elif table.phase != phase:
                await self._tell_all(messages.gifts(table, moves[0].kind))
        await self._tell_all(messages.episode_over(table))
        self._deals_won[team(table.order[0])] += 1
        await asyncio.sleep(0)  # with no client to wait on, this is where Ctrl-C gets in
        return tables.state

    async def _ask(self, tables: Tables) -> np.ndarray:
        table = tables.state[0]
        client = self._clients.get(int(table.turn))
        if client and not client.fault:
            moves = (
                legal_plays(table.hands[table.turn], table.level, table.top) if table.phase == PLAYING else gifts(table)
            )
            if table.top.kind != PASS:
                moves = np.concatenate((np.array([LEAD]), moves))
            if (index := await client.tell(messages.act(table, [to_action(move) for move in moves]))) is not None:
                return moves[index : index + 1]
        choices = tables.advance(skip_forced=False)
        return choices.moves.take((self._agents[table.turn] or RuleAgent("greedy")).choose(choices))
