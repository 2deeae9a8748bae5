"""OpenGuanDan, the contest's successor. Its notices are the same, but a player takes a seat in a room and sends the
action itself."""

import logging
from typing import Any
from uuid import uuid4

from cardkit.errors import InputError
from cluster.adapters.njupt.actions import Message
from cluster.adapters.njupt.player import Player

ANSWERS = {"play": "PLAY", "tribute": "TRIBUTE", "back": "PAYTRIBUTE"}  # by stage
ACCEPTED = 200
log = logging.getLogger(__name__)


class Guest:
    def __init__(self, player: Player, room: int | None, seat: int | None, matches: int) -> None:
        """With no room it opens one, for so many matches."""
        self._player, self._room, self._seat, self._matches = player, room, seat, matches
        self._has_more = False

    def greeting(self) -> Message:
        data: dict[str, Any] = {"userId": f"shangyou-{uuid4().hex[:8]}"}
        if self._seat is not None:
            data["seatNum"] = self._seat
        if self._room is None:
            return {"type": "CREATE_ROOM", "data": data | {"round": self._matches}}
        return {"type": "JOIN_ROOM", "data": data | {"roomId": self._room}}

    def answer(self, message: Message) -> Message | None:
        if message.get("type") not in ("act", "notify"):
            self._hear_reply(message)
            return None
        self._seat = message.get("myPos", self._seat)
        if message["stage"] == "gameOver":
            self._has_more = message["curTimes"] < message["settingTimes"]
        if (index := self._player.handle(message)) is None:
            return None
        data = {"roomId": self._room, "player": self._seat, "act": message["actionList"][index]}
        echoed = {key: message[key] for key in ("tributePos", "tribute") if key in message}
        return {"type": ANSWERS[message["stage"]], "data": data | echoed}

    def is_last(self, message: Message) -> bool:
        """The server ends with a tally of all the matches. Its manual has a result for each instead."""
        return message.get("stage") == "gameResult" and ("victoryNum" in message or not self._has_more)

    def _hear_reply(self, message: Message) -> None:
        if message.get("code", ACCEPTED) != ACCEPTED:
            raise InputError(f"the server refused: {message!r:.200}")
        if message.get("type") == "CREATE_ROOM":
            self._room = message["data"]["roomId"]
            log.info("Opened room %s; play starts when it has four players", self._room)
