"""Lines in and lines out. A line is either every request and response so far, or just the next request."""

import json
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, Protocol, TextIO

from cardkit.errors import InputError

KEEP_RUNNING = ">>>BOTZONE_REQUEST_KEEP_RUNNING<<<"
LONGEST_LINE = 1 << 20  # bytes; a whole deal takes under 50,000
Request = Mapping[str, Any]


class Bot(Protocol):
    def hear(self, request: Request) -> None: ...

    def answer(self) -> Any:
        """The response to the last request."""

    def said(self, response: Any) -> None: ...


def _decoded(value: Any) -> Any:
    """Botzone's logs hold each request and response as a string of JSON."""
    return json.loads(value) if isinstance(value, str) else value


class Exchange:
    def __init__(self, new_bot: Callable[[], Bot]) -> None:
        self._new_bot, self._bot = new_bot, new_bot()

    def respond(self, line: str | bytes) -> str:
        return json.dumps({"response": self.answer(line)})

    def answer(self, line: str | bytes) -> Any:
        try:
            request = _decoded(json.loads(line))
            if "requests" in request:
                self._bot, responses = self._new_bot(), request.get("responses") or []
                *earlier, request = request["requests"]
                for past, response in zip(earlier, responses, strict=True):
                    self._bot.hear(_decoded(past))
                    self._bot.said(_decoded(response))
            self._bot.hear(_decoded(request))
            self._bot.said(response := self._bot.answer())
        except InputError:
            raise
        except (
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            RecursionError,
            StopIteration,
            OverflowError,
        ) as error:
            raise InputError(f"cannot follow the request ({error!r}): {line!r:.200}") from None
        return response

    def run(self, lines: BinaryIO, output: TextIO, keep_running: bool) -> None:
        while line := lines.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"a request is over the limit of {LONGEST_LINE:,} bytes")
            if line.strip():
                print(self.respond(line), file=output, flush=not keep_running)
                if not keep_running:
                    return
                print(KEEP_RUNNING, file=output, flush=True)


def checked(cards: Any, pack: int) -> list[int]:
    if not all(type(card) is int and 0 <= card < pack for card in cards):
        raise InputError(f"cards are numbered 0 to {pack - 1}, unlike {cards!r:.100}")
    return list(cards)


def take_from(hand: list[int], wanted: list[Any], key: Callable[[int], Any]) -> list[int]:
    """Different cards of the hand, one for each wanted key."""
    taken: list[int] = []
    for each in wanted:
        taken.append(next(card for card in hand if key(card) == each and card not in taken))
    return taken
