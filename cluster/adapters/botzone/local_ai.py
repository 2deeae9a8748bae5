"""Botzone's way for a bot that runs elsewhere: it polls an address of its own, and answers in the next poll's headers.

A poll's reply is a line `REQUESTS RESULTS`, two lines for each request (the match's id, and the request), and a line
for each result: the match's id, our seat, the number of players, and their scores.
"""

import json
import logging
import re
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.client import HTTPException
from time import sleep

from cardkit.errors import InputError
from cluster.adapters.botzone.exchange import Bot, Exchange

POLL_SECONDS, RETRY_SECONDS = 600, 3  # the site holds a poll open until it has news
LARGEST_REPLY = 16 << 20
MOST_MATCHES = 1000  # at once; past that the longest silent one is forgotten
log = logging.getLogger(__name__)


class Matches:
    def __init__(self, new_bot: Callable[[], Bot]) -> None:
        self._new_bot = new_bot
        self._exchanges: dict[str, Exchange] = {}
        self.finished = 0

    def answer(self, reply: str) -> dict[str, str]:
        """The headers of the next poll."""
        counts, *lines = reply.splitlines() or [""]
        if not (found := re.fullmatch(r"(\d{1,6}) (\d{1,6})", counts.strip())):
            raise InputError(f"that is not Botzone's address for a local AI: it answered {counts!r:.80}")
        first_result, headers = 2 * int(found[1]), {}
        for match, request in zip(lines[:first_result:2], lines[1:first_result:2], strict=False):
            try:
                headers[f"X-Match-{match}"] = self._respond(match, request)
            except InputError as error:
                log.warning("Giving up match %.64r: %s", match, error)
        for result in lines[first_result : first_result + int(found[2])]:
            self._finish(*result.split())
        return headers

    def _respond(self, match: str, request: str) -> str:
        if not re.fullmatch("[0-9A-Za-z]{1,64}", match):
            raise InputError("its id cannot go in a header")
        exchange = self._exchanges.pop(match, None) or Exchange(self._new_bot)
        response = json.dumps(exchange.answer(request))
        self._exchanges[match] = exchange
        if len(self._exchanges) > MOST_MATCHES:
            del self._exchanges[next(iter(self._exchanges))]
        return response

    def _finish(self, match: str = "", seat: str = "", _players: str = "", *scores: str) -> None:
        self._exchanges.pop(match, None)
        self.finished += 1
        log.info(
            "Match %.64r is over; we were seat %.1s, and the scores are %.64s", match, seat, " ".join(scores) or "void"
        )


def _poll(url: str, headers: Mapping[str, str]) -> str:
    """No message shows the address, which holds the user's key."""
    while True:
        try:
            with urllib.request.urlopen(
                urllib.request.Request(url, headers=dict(headers)), timeout=POLL_SECONDS
            ) as reply:
                body = reply.read(LARGEST_REPLY + 1)
            if len(body) > LARGEST_REPLY:
                raise InputError(f"Botzone's reply is over the limit of {LARGEST_REPLY:,} bytes")
            return body.decode(errors="replace")
        except urllib.error.HTTPError as error:
            if HTTPStatus.BAD_REQUEST <= error.code < 500 and error.code not in (408, 429):
                raise InputError(f"Botzone answered {error.code}; check the address and its key") from None
            log.warning("Botzone answered %d; trying again", error.code)
        except (OSError, HTTPException) as error:
            log.warning("No answer from Botzone (%s); trying again", getattr(error, "reason", type(error).__name__))
        sleep(RETRY_SECONDS)


def play_at(url: str, new_bot: Callable[[], Bot], matches: int | None = None) -> None:
    """Until so many matches are over, or for ever."""
    if not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?/[!-~]*", url, re.A):
        raise InputError("--url takes the address of your local AI, https://…/localai")
    playing, headers = Matches(new_bot), dict[str, str]()
    while matches is None or playing.finished < matches:
        headers = playing.answer(_poll(url, headers))
