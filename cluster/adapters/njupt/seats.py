"""A seat held by an outside client. Whatever the client does, the table goes on."""

import asyncio
import json
import logging

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from cluster.adapters.njupt.actions import Message

BAD_ANSWERS_ALLOWED = 10  # in one turn
log = logging.getLogger(__name__)


def _index_in(answer: str | bytes, options: int) -> int | None:
    try:
        index = json.loads(answer)["actIndex"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return index if type(index) is int and 0 <= index < options else None


class Client:
    def __init__(self, seat: int, socket: ServerConnection, patience: float) -> None:
        self.seat, self.socket, self._patience = seat, socket, patience
        self.fault: str | None = None  # why it lost its seat

    async def tell(self, message: Message) -> int | None:
        """For an `act`, the index chosen. None once the client has lost its seat."""
        if self.fault:
            return None
        try:
            async with asyncio.timeout(self._patience):
                await self.socket.send(json.dumps(message))
                if message["type"] != "act":
                    return None
                for _ in range(BAD_ANSWERS_ALLOWED):
                    answer = await self.socket.recv()
                    if (index := _index_in(answer, len(message["actionList"]))) is not None:
                        return index
                    log.warning(
                        "Seat %d sent %.60r, not an actIndex from 0 to %d",
                        self.seat,
                        answer,
                        message["indexRange"],
                    )
            self.fault = f"sent {BAD_ANSWERS_ALLOWED} bad answers in one turn"
        except TimeoutError:
            self.fault = f"gave no valid answer in {self._patience:g} s"
        except ConnectionClosed:
            self.fault = "lost its connection"
        log.warning("Seat %d %s; the greedy bot plays it from here on", self.seat, self.fault)
        try:
            async with asyncio.timeout(1):
                await self.socket.close(CloseCode.POLICY_VIOLATION, f"seat {self.seat} {self.fault}")
        except TimeoutError:
            self.socket.transport.abort()
        return None
