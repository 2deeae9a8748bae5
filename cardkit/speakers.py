"""Who a person says did something: `me`, `上家`, `landlord`, `seat 2`, or any name of their own."""

import re
from collections.abc import Collection, Mapping

from cardkit.errors import InputError

SeatNames = Mapping[str, Collection[int]]  # the seats that each word could mean

ME = ("me", "i", "我", "自己", "本家")
_AROUND_ME = {  # steps in the order of play
    0: ME,
    1: ("next", "下家"),
    -1: ("last", "上家"),
}
PARTNER = ("partner", "对家", "队友", "搭档")
RIVAL = ("rival", "opponent", "对手")
LANDLORD, PEASANT = ("landlord", "地主"), ("peasant", "farmer", "农民")
AFTER_LANDLORD, BEFORE_LANDLORD = ("landlord_down", "地主下家"), ("landlord_up", "地主上家")
_NEED_NO_COLON = sorted(
    [*ME[2:], "下家", "上家", *PARTNER, *RIVAL, *LANDLORD, *PEASANT, *AFTER_LANDLORD, *BEFORE_LANDLORD],
    key=len,
    reverse=True,
)
_SPOKEN = re.compile(rf"({'|'.join(_NEED_NO_COLON)})\s*(?:出牌?|打)?\s*(.+)", re.I | re.S)


def plain_name(name: str) -> str:
    return "_".join(name.lower().split())


def split_speaker(text: str, types: Collection[str]) -> tuple[str, str]:
    """The name before a play, or none, and the play. What precedes a colon is a name unless it is one of `types`."""
    name, colon, rest = text.replace("：", ":").partition(":")
    if colon and name.strip() and plain_name(name) not in map(str.lower, types):
        return plain_name(name), rest
    spoken = _SPOKEN.fullmatch(text.strip())
    return (plain_name(spoken[1]), spoken[2]) if spoken else ("", text)


def names_around(me: int, teams: Collection[int]) -> dict[str, set[int]]:
    """The words that every game has."""
    sides, seats = list(teams), len(teams)
    names = {word: {(me + steps) % seats} for steps, words in _AROUND_ME.items() for word in words}
    names |= {f"seat_{seat}": {seat} for seat in range(seats)}
    names |= {word: {seat for seat in range(seats) if sides[seat] == sides[me]} - {me} for word in PARTNER}
    return names | {word: {seat for seat in range(seats) if sides[seat] != sides[me]} for word in RIVAL}


def seat_named(name: str, names: SeatNames) -> int:
    seats = names.get(plain_name(name)) or names.get(f"seat_{name.strip()}") or ()
    if len(seats) != 1:
        raise InputError(f"{name!r} does not name one seat; use me, next, partner, last, or a seat's number")
    return min(seats)


def check_speakers(said: Mapping[int, tuple[str, int]], names: SeatNames) -> None:
    """From the name and the real seat of each play that has a name. A name of the user's own must keep its seat."""
    known = dict(names)
    for number, (name, seat) in said.items():
        if seat not in known.setdefault(name, {seat}):
            raise InputError(f"play {number} falls to seat {seat}, which is not {name}; is a pass missing?")
