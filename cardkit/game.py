"""All that the trainer knows about a game."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cardkit.errors import InputError
from cardkit.jit import Record, helper
from cardkit.loops import Advance, Apply, Bound, Describe, Observe, Probe, Rate

# A table's phase. Those after PLAYING open a deal (tribute, bidding) and are the game's own.
OVER, PLAYING = 0, 1
NOBODY = -1

# Every game's move has a `kind`, a `power`, a `card_count` and a `seat`. Kind 0 is the pass. The power of
# an ordinary play is under TIER and rises with its rank; a bomb's is TIER or more.
PASS, TIER = 0, 16
OPENING, LEADING, OVER_RIVAL, OVER_PARTNER = range(4)  # where a seat stands when its turn comes


def record(**fields: Any) -> np.dtype:
    """A structured type whose fields read as attributes, in numba and in Python alike."""
    assert not fields.keys() & set(dir(np.record)), "numpy's own attributes would hide such a field"
    return np.dtype((np.record, list(fields.items())))


# What a move answered: the play on top, and the cards that its player had left.
FACED = record(stance="i1", kind="i1", power="i2", left="i1")
# What a move's seat can score: by the rules, or by a proof that raises the least.
BOUNDS = record(least="f4", most="f4", is_proved="?")


def table_fields(start: np.dtype, move: np.dtype, seats: int, most_moves: int) -> dict[str, Any]:
    """The fields that every game's table ends with."""
    return {
        "phase": "i1",
        "turn": "i1",
        "left": ("i1", seats),  # cards in each hand
        "teams": ("i1", seats),  # partners have the same number
        "length": "i2",  # moves made so far
        "stake": "f4",  # the public scale of the score to come; values are learned in this unit
        "scores": ("f4", seats),  # once the deal is over; a seat has won if its score is positive
        "top": move,  # the play to beat; a pass on a lead
        "start": start,
        "faced": (FACED, most_moves),  # before the far longer history, so that it shares a page with the above
        "history": (move, most_moves),
    }


@helper
def stance(table: Record) -> int:
    if table.phase != PLAYING:
        return OPENING
    if table.top.kind == PASS:
        return LEADING
    return OVER_PARTNER if table.teams[table.top.seat] == table.teams[table.turn] else OVER_RIVAL


@helper
def log_move(table: Record, move: Record) -> Record:
    """Add a move to the history, signed by the seat on turn."""
    faced, top = table.faced[table.length], table.top
    faced.stance, faced.kind, faced.power, faced.left = stance(table), top.kind, top.power, table.left[top.seat]
    table.history[table.length] = move
    logged = table.history[table.length]
    logged.seat = table.turn
    table.length += 1
    return logged


class Words(NamedTuple):
    """The length of each kind of feature row, in 64-bit words."""

    state: int
    move: int
    hidden: int
    event: int


class View(NamedTuple):
    """What a network sees of a choice."""

    words: Words
    observe: Observe
    step: Callable[..., tuple[int, int, int]]  # made by `cardkit.selfplay`, which has its arguments


class Features(NamedTuple):
    view: View
    plain_view: View | None  # for the network `flat`: the hand and the level for a state, and a number for a move
    reveal: Describe  # the hidden hands, for the critic alone
    describe_events: Describe  # past moves, for the history encoder
    layouts: Mapping[str, Mapping[str, Any]]  # for each field of `Words`, its words by what they describe
    # The words of each earlier version. A released word never changes: new inputs go in new words at the end.
    earlier_words: Sequence[Words] = ()

    @property
    def words(self) -> Words:
        return self.view.words

    @property
    def version(self) -> int:
        return len(self.earlier_words) + 1


class Play(NamedTuple):
    """A move as people and JSON spell it."""

    type: str
    rank: str
    cards: str


class Position(NamedTuple):
    """What the seat on turn knows, as a person would write it down. docs/play.md explains each key."""

    hand: str  # the cards that it holds now
    plays: Sequence[str] = ()  # every play and pass so far
    level: str | None = None
    bids: Sequence[int] | None = None
    calls: Sequence[int] | None = None
    doubles: Sequence[int] | None = None
    extra: str | None = None
    role: str | None = None
    rules: str | None = None  # only if the position itself names them
    # In a Guandan match.
    seat: int | None = None
    levels: Sequence[str] | None = None
    previous: Sequence[str] | None = None
    tribute: Sequence[str] | None = None
    resisted: Sequence[str] | None = None
    # An endgame, in place of the plays.
    left: Sequence[int] | None = None
    gone: str | None = None
    unseen: str | None = None
    beat: str | None = None
    others: Sequence[str] | None = None  # their hands, face up, in place of left and unseen


class Log(NamedTuple):
    """How a deal began, in another program's log, and by its seats. docs/records.md explains each key."""

    hands: Sequence[str]
    first: int = 0
    rules: str | None = None
    extra: str | None = None
    bids: Sequence[int] | None = None
    calls: Sequence[int] | None = None
    doubles: Sequence[int] | None = None
    level: str | None = None
    levels: Sequence[str] | None = None
    previous: Sequence[int] | None = None


class Opening(NamedTuple):
    starts: np.ndarray  # of one deal
    first: int  # the log's seat that is our seat 0
    declared: Sequence[tuple[int | None, Play]]  # each with the log's seat, if that is known


Rules = np.ndarray  # one record of switches
Draw = Callable[[Rules, int, np.random.Generator], np.ndarray]  # (rules, deals, rng) -> starts


class Match(NamedTuple):
    """For a game whose deals follow on from each other."""

    applies: Callable[[Rules], bool]
    first_deals: Draw
    # (finished tables, starts with new decks): makes those starts follow on, and gives each match's
    # winning seat, or NOBODY while it goes on
    carry_over: Callable[[np.ndarray, np.ndarray], np.ndarray]


class Notation(NamedTuple):
    """Cards, moves and positions, to and from text and plain values."""

    spell: Callable[[Record], Play]
    list_plays: Callable[[str, str | Play | None, str | None, Rules], list[Play]]  # (hand, beat, level, rules)
    referee: Callable[[Record, Play], Record]  # the move, if the seat on turn may make it; else InputError
    follow: Callable[[Record, Sequence[Play]], int]  # makes card plays until one is refused, and gives how many
    render: Callable[[Record, Sequence[int]], str]  # a table as text, with these seats' hands face up
    hand_of: Callable[[Record, int], list[str]]  # a seat's cards, strongest first
    suits_in: Callable[[str], list[str]]  # the cards of a typed hand, if it has suits that the game ignores
    public_facts: Callable[[Record], dict[str, Any]]  # what the table's page shows beside the moves
    recreate: Callable[[Position, Rules], np.ndarray]  # one table, with no hand but those that it gives
    describe_start: Callable[[Record], dict[str, Any]]  # for records of deals
    read_start: Callable[[Mapping[str, Any]], np.ndarray]
    read_log: Callable[[Log, Rules], Opening]


class Foresight(NamedTuple):
    """Looking past the next move."""

    bound: Bound  # made by `cardkit.proofs`
    probe: Probe  # made by `cardkit.solver`
    # For `cardkit.worlds`.
    unplayed: Callable[[Record], tuple[np.ndarray, np.ndarray]]  # each card in play, and who is known to hold it
    gather: Callable[[np.ndarray, np.ndarray], np.ndarray]  # (cards, [..., card] whether held) -> hands
    strengths: Callable[[Record, np.ndarray], np.ndarray]  # of those cards, from 0 to 14; a wild's is 15


@dataclass(frozen=True)
class Game:
    name: str
    seats: int
    presets: Mapping[str, np.ndarray]  # records of rule switches; the first is the default
    switch_values: Mapping[str, Mapping[str, int]]  # as they are typed, for each switch that is not true or false
    sides: tuple[str, str]  # names for the lineup and for the other seats, where these are fixed
    table: np.dtype
    move: np.dtype
    features: Features
    notation: Notation
    foresight: Foresight

    # Where deals come from.
    draw: Draw
    draw_for_training: Draw
    lineups: Callable[[Rules], Sequence[Sequence[int]]]  # the seats of the side under test, in each seating
    match: Match | None

    # The rules of play.
    begin: Apply
    advance: Advance
    play: Apply
    most_candidates: int  # in one choice
    scratch: np.dtype  # of the notes that listing them needs

    # Judging hands.
    bots: Mapping[str, Rate]
    rate_for_plan: Rate
    count_bombs: Describe  # in each seat's hand

    # A fixed numbering of all candidates, for libraries that need one.
    action_count: Callable[[Rules], int]
    action_ids: Callable[[Record, np.ndarray], np.ndarray]  # (table, moves)

    @property
    def default_rules(self) -> str:
        return next(iter(self.presets))

    def rules(self, text: str | None = None) -> Rules:
        """Read PRESET, or PRESET,SWITCH=VALUE,… to change some of its switches."""
        preset, *changes = "".join((text or self.default_rules).split()).lower().split(",")
        if preset not in self.presets:
            raise InputError(f"{self.name} has no rules {preset!r}; choose from {', '.join(self.presets)}")
        rules = self.presets[preset].copy()
        for switch, _, value in (change.partition("=") for change in changes):
            if switch not in (switches := rules.dtype.names or ()):
                raise InputError(f"{self.name} has no switch {switch!r}; it has {', '.join(switches)}")
            if value not in (values := self.switch_values.get(switch, {"false": 0, "true": 1})):
                names = " or ".join(values) if len(values) < 16 else f"{next(iter(values))} to {[*values][-1]}"
                raise InputError(f"the switch {switch} takes {names}, not {value!r}")
            rules[switch] = values[value]
        return rules


def switches_of(layout: np.dtype, **switches: int) -> Rules:
    """Those that are not given are off. So are those that a stored deal is too old to have."""
    return np.array(tuple(switches.get(name) or 0 for name in layout.names or ()), layout)


def named_switches(rules: Rules) -> dict[str, Any]:
    return dict(zip(rules.dtype.names or (), rules.item(), strict=True))
