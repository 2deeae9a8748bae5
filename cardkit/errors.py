from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cardkit.game import Play


class InputError(ValueError):
    """A user's mistake. The message is shown as it is, with no traceback."""


class UnreadableError(InputError):
    """Text that means no cards, or could mean more than one thing."""


class IllegalMoveError(InputError):
    """A move that the rules refuse. `reason` and `plays` let a front end say why in its own language."""

    def __init__(self, message: str, reason: str = "", plays: Sequence["Play"] = ()) -> None:
        super().__init__(message)
        self.reason, self.plays = reason, plays
