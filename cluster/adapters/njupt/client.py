"""A `Player` on a WebSocket."""

import json
import logging

from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidURI
from websockets.sync.client import connect

from cardkit.errors import InputError
from cluster.adapters.njupt.actions import Message
from cluster.adapters.njupt.player import Player
from cluster.adapters.njupt.rooms import Guest
from cluster.errors import RunError

LARGEST_MESSAGE = 8 << 20  # a lead's list of plays can pass 300 kB
log = logging.getLogger(__name__)


class _Contestant:
    """On the 2020 contest's server, which seats whoever connects."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def greeting(self) -> None:
        return None

    def answer(self, message: Message) -> Message | None:
        index = self._player.handle(message)
        return None if index is None else {"actIndex": index}

    def is_last(self, message: Message) -> bool:
        return message["stage"] == "gameResult"


def play_at(url: str, player: Player | Guest) -> None:
    """Play until the server gives the final result."""
    speaker = _Contestant(player) if isinstance(player, Player) else player
    try:
        socket = connect(url, max_size=LARGEST_MESSAGE, ping_interval=None, proxy=None)
    except (InvalidURI, InvalidHandshake, OSError, ValueError) as error:
        raise InputError(f"cannot connect to {url}: {error}") from None
    with socket:
        try:
            reply = speaker.greeting()
            while True:
                if reply:
                    socket.send(json.dumps(reply))
                message = json.loads(socket.recv())
                reply = speaker.answer(message)
                _report(message)
                if speaker.is_last(message):
                    return
        except InputError:
            raise
        except ConnectionClosed as error:
            raise RunError(f"the server hung up before the final result: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise RunError(f"the server sent something that is not JSON of this protocol: {error!r}") from None


def _report(message: Message) -> None:
    if message.get("stage") == "episodeOver":
        log.info("Deal over; the order was %s", message.get("order"))
    elif "victoryNum" in message:
        log.info("Won, by seat: %s", message["victoryNum"])
    elif "victory" in message:
        log.info("Match over; team %s won", message["victory"])
