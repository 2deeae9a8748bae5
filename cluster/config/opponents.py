"""The setting `opponents`: entries of SHARE [SEATS] AGENT, as in `0.2 past, 0.1 partner planner`."""

import re
from typing import NamedTuple

PAST, STYLED = "past", "styled"  # the run's own checkpoints; the rule bots of both styles
_ENTRY = re.compile(r"([0-9]*\.?[0-9]+)\s+(?:(rivals|partner|anyone)\s+)?(\S.*)")


class Opponent(NamedTuple):
    share: float  # of the deals
    seats: str
    agent: str


def read_opponents(text: str | None) -> list[Opponent]:
    opponents = []
    for entry in re.split(r"[,;，]", text) if text else ():
        if not (parts := _ENTRY.fullmatch(entry.strip())):
            raise ValueError("each entry is SHARE [rivals|partner|anyone] AGENT, as in 0.2 past, 0.1 partner planner")
        opponents.append(Opponent(float(parts[1]), parts[2] or "rivals", parts[3]))
    if sum(opponent.share for opponent in opponents) > 1 + 1e-9:
        raise ValueError("the shares add up to more than 1")
    return opponents
