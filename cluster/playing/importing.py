"""Other programs' logs, a deal on each line, checked by the referee and turned into records."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cardkit.errors import IllegalMoveError, InputError
from cardkit.game import OVER, PLAYING, Game, Log, Play
from cardkit.positions import blaming
from cardkit.tables import Tables
from cardkit.text import is_pass, read_claim
from cluster.agents.position_text import Answers, Bids
from cluster.errors import describe_invalid
from cluster.storage.records import Row, check_ending, deal_out, describe_deal

LONGEST_LINE = 1 << 18
MOST_GUESSES = 200  # at what wilds stood for, in one deal
PASS = Play("", "", "")
Said = tuple[int | None, Play]  # with our number for its seat, if the log gives one


def _joined(cards: object) -> object:
    return " ".join(map(str, cards)) if isinstance(cards, list) else cards


def _as_object(move: object) -> object:
    return move if isinstance(move, dict) else read_claim(str(_joined(move)))._asdict()


Cards = Annotated[str, BeforeValidator(_joined)]
Seat = Annotated[int, Field(ge=0, le=3)]


class _Move(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    seat: Seat | None = None
    type: str = ""
    rank: str = ""
    cards: Cards


Moves = Annotated[list[Annotated[_Move, BeforeValidator(_as_object)]], Field(max_length=500)]


class _Deal(BaseModel):
    """A log's other keys, such as its ids and times, are passed over, unless one looks like a slip for one of these."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    hands: list[Cards]
    plays: Moves
    first: Seat = 0
    players: list[Annotated[str, Field(max_length=200)]] | None = None
    scores: list[float] | None = None
    rules: str | None = None
    extra: Cards | None = None
    bids: Bids | None = None
    calls: Answers | None = None
    doubles: Answers | None = None
    level: str | None = None
    levels: list[str] | None = None
    previous: list[Seat] | None = None
    tribute: Moves = []


@lru_cache(1024)
def _meant_by(key: str) -> str | None:
    return next(iter(get_close_matches(key.lower(), _Deal.model_fields, n=1, cutoff=0.85)), None)


def import_deal(game: Game, line: str, rules: str | None = None) -> Row:
    if len(line) > LONGEST_LINE:
        raise InputError(f"a deal has at most {LONGEST_LINE:,} characters")
    try:
        deal = _Deal.model_validate_json(line)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from None
    for key in deal.model_extra or ():
        if (meant := _meant_by(key[:40])) and meant not in deal.model_fields_set:
            raise InputError(f"{key!r} is not a key; did you mean {meant!r}?")
    for key in ("hands", "players", "scores", "doubles"):
        if (by_seat := getattr(deal, key)) is not None and len(by_seat) != game.seats:
            raise InputError(f"{key} takes one for each of the {game.seats} seats")
    if any(seat is not None and seat >= game.seats for seat in [deal.first, *(move.seat for move in deal.plays)]):
        raise InputError(f"the seats are 0 to {game.seats - 1}")
    log = Log(**{key: getattr(deal, key) for key in Log._fields})
    starts, first, declared = game.notation.read_log(log, game.rules(log.rules or rules))

    def ours(seat: int | None) -> int | None:
        return None if seat is None else (seat - first) % game.seats

    def turned(by_seat: list[Any]) -> list[Any]:
        return by_seat[first:] + by_seat[:first]

    gifts, plays = (
        [(ours(m.seat), Play(m.type, m.rank, m.cards)) for m in moves] for moves in (deal.tribute, deal.plays)
    )
    tables = deal_out(game, starts)
    _open(tables, [(ours(seat), claim) for seat, claim in declared] + gifts)
    table = _Guesser().play(tables, plays, 0).state[0]
    check_ending(table, None)
    if deal.scores is not None and turned(deal.scores) != table.scores.tolist():
        raise InputError(f"the scores are wrong: the moves give {np.roll(table.scores, first).astype(int).tolist()}")
    return describe_deal(game, table, turned(deal.players or [f"seat {seat}" for seat in range(game.seats)]))


def _open(tables: Tables, waiting: list[Said]) -> None:
    """Those that have a seat wait for its turn. So do gifts, which two seats may have chosen at once."""
    table, referee = tables.state[0], tables.game.notation.referee
    while waiting and table.phase > PLAYING:
        theirs = [said for said in waiting if said[0] in (None, table.turn)]
        if not theirs:
            break
        tried = [said for said in theirs if said[1].cards] or theirs[:1]
        for said in tried:
            try:
                tables.play(tables.rows, referee(table, said[1])[None])
            except InputError:
                if said is tried[-1]:
                    raise
            else:
                waiting.remove(said)
                break
    if table.phase > PLAYING:
        raise InputError("the bids, the doubles or the tribute stop before they are complete")
    if waiting and table.phase != OVER:
        raise InputError("there are more bids or gifts than the rules allow")


def _make(tables: Tables, seat: int | None, claim: Play) -> Sequence[Play]:
    """Make a play, after any passes that a log with seats leaves out. If it has several readings, give them."""
    table, notation = tables.state[0], tables.game.notation
    while True:
        is_due = seat in (None, table["turn"])
        if (is_due and notation.follow(table, [claim])) or (table["phase"] == OVER and is_pass(claim)):
            return ()
        heir = seat is not None and table.teams[seat] == table.teams[table.top.seat]
        inherits_lead = heir and not table.left[table.top.seat]  # 接风, once all have passed
        if (not is_due or inherits_lead) and notation.follow(table, [PASS]):
            continue
        if not is_due and table["phase"] != OVER:
            raise InputError("it is another seat's lead")
        try:
            tables.play(tables.rows, notation.referee(table, claim)[None])
        except IllegalMoveError as error:
            if error.reason != "ambiguous":
                raise
            return error.plays
        return ()


class _Guesser:
    """Where a log does not say what a wild stood for, it is the strongest reading that the later plays allow."""

    def __init__(self) -> None:
        self._guesses = 0

    def play(self, tables: Tables, plays: Sequence[Said], first: int) -> Tables:
        for number in range(first, len(plays)):
            with blaming(f"play {number + 1} ({plays[number][1].cards!r:.80})"):
                readings = _make(tables, *plays[number])
            if readings:
                return self._try_each(tables, plays, number, readings[::-1])
        return tables

    def _try_each(self, tables: Tables, plays: Sequence[Said], number: int, readings: Sequence[Play]) -> Tables:
        faults = []
        for reading in readings:
            self._guesses += 1
            guessed = [*plays[:number], (None, reading), *plays[number + 1 :]]
            try:
                return self.play(Tables.copying(tables.game, tables.state), guessed, number)
            except InputError as error:
                faults.append(error)
                if self._guesses > MOST_GUESSES:
                    break
        raise max(faults, key=lambda fault: int(str(fault).split()[1]))  # the one that got furthest
