"""A table from a position, as a person writes it down."""

from collections import Counter
from functools import cache, partial, reduce
from itertools import starmap

import numpy as np

from cardkit.endgames import cards_gone, face_up, is_endgame, play_to_beat, seat_the_rest, share_gone
from cardkit.errors import InputError
from cardkit.game import NOBODY, Log, Position, Rules
from cardkit.jit import Record
from cardkit.positions import FIRST_ROW, blaming, check_hand_size, refuse_keys, replay_blind
from cardkit.speakers import SeatNames, check_speakers, names_around
from guandan_env import deal
from guandan_env.cards import ACE, EVERY_FACE, Cards, minus, size, store
from guandan_env.plays import TYPE_NAMES
from guandan_env.referee import follow, judge, read_play
from guandan_env.rules import START
from guandan_env.spelling import read_cards, read_level, spell_cards
from guandan_env.table import SEATS, TABLE, after, team
from guandan_env.written_tribute import open_deal

PACK = Cards(EVERY_FACE, EVERY_FACE)


def blank_table(rules: Rules, level: int, team_levels: tuple[int, int] = (0, 0), leader: int = 0) -> np.ndarray:
    """One table at the start of card play, whose hands mean nothing until they are filled in."""
    tables, starts = np.zeros(1, TABLE), np.zeros(1, START)
    starts["rules"], starts["level"], starts["team_levels"], starts["previous"] = rules, level, team_levels, NOBODY
    starts["leader"] = leader
    deal.begin(tables, FIRST_ROW, starts)
    return tables


@cache
def _seat_names(me: int) -> SeatNames:
    return names_around(me, [team(seat) for seat in range(SEATS)])


def _follow_plays(position: Position, rules: Rules, level: int, hand: Cards, leader: int = 0) -> np.ndarray:
    tables = blank_table(rules, level, leader=leader)
    table = tables[0]
    if position.previous is not None:
        open_deal(tables, position, position.seat or 0, _seat_names(position.seat or 0))
    said = replay_blind(table, position.plays, TYPE_NAMES, partial(follow, table, only_hand=hand), judge)
    turn = int(table["turn"])
    me = turn if position.seat is None and position.previous is None else position.seat or 0
    if me != turn and position.previous is None:  # then it was another seat that led
        return _follow_plays(position, rules, level, hand, (me - turn) % SEATS)
    check_speakers(said, _seat_names(me))
    if me != turn:
        raise InputError(f"after these plays seat {turn} is on turn, and you are seat {me}; is a pass missing?")
    check_hand_size(table, size(hand))
    for seat, shown in enumerate(starmap(Cards, table["shown"].tolist())):
        if shown.once:
            _check_shown(table, seat, shown, hand)
    return tables


def _check_shown(table: Record, seat: int, shown: Cards, hand: Cards) -> None:
    unseen = reduce(minus, starmap(Cards, table["played"].tolist()), minus(PACK, hand))
    if size(clash := minus(shown, hand if seat == table["turn"] else unseen)) or size(shown) > table["left"][seat]:
        lacking = spell_cards(clash if size(clash) else shown)
        raise InputError(f"by the tribute seat {seat} still holds {lacking}, which the hand and the plays rule out")


def _endgame(position: Position, rules: Rules, level: int, hand: Cards) -> np.ndarray:
    def names(cards: Cards) -> Counter[str]:
        return Counter(spell_cards(cards).split())

    tables, left = blank_table(rules, level), position.left or ()
    table = tables[0]
    table.turn = position.seat or 0
    played = seat_the_rest(table, size(hand), left, fewest=0)
    if len(out := np.flatnonzero(table.left == 0)) > 1:
        raise InputError("with two seats out their order decides the score, so give the plays instead")
    table.order[: len(out)], table.out = out, len(out)
    listed = read_cards(position.unseen or position.gone or "")
    gone = cards_gone(names(PACK), names(hand), names(listed), position.gone is None, left)
    if to_beat := play_to_beat(position, TYPE_NAMES, _seat_names(table.turn)):
        with blaming("the play to beat"):
            table.top = read_play(to_beat[1], level)
        table.top.seat = to_beat[0]
    for seat, share in enumerate(share_gone(gone, played, table.top.seat, names(table.top.cards))):
        store(table.played[seat], read_cards(" ".join(share)))
    return tables


def _set_team_levels(table: Record, position: Position, rules: Rules, level: int) -> None:
    levels, start = [read_level(level) for level in position.levels or ()], table["start"]
    if len(levels) != 2 or not (level in levels or rules["fixed_level"]):
        raise InputError("levels takes your team's and then the other's, and the deal is played at one of them")
    start["team_levels"] = by_team = levels[::-1] if team(table["turn"]) else levels
    if position.previous is not None and by_team[team(start["previous"][0])] != level and not rules["fixed_level"]:
        raise InputError("a deal is played at the level of the team that won the last one")
    if position.previous is None and rules["only_declarer_passes"] and levels[0] == levels[1] == ACE:
        raise InputError("under these rules only the last deal's winner can pass A, so give previous")


def level_of(position: Position | Log, rules: Rules) -> int:
    fixed = int(rules["fixed_level"]) - 2 if rules["fixed_level"] else None
    if (level := fixed if position.level is None else read_level(position.level)) is None:
        raise InputError("a guandan position needs its level")
    if position.rules and fixed not in (None, level):
        raise InputError(f"the rules {position.rules} have every deal at another level")
    return level


def recreate(position: Position, rules: Rules) -> np.ndarray:
    """Without `levels`, the deal is taken not to decide a match. Without `seat` or `previous`, seat 0 led."""
    refuse_keys(position, ("bids", "calls", "doubles", "extra", "role"), "this is guandan")
    level = level_of(position, rules)
    if position.rules and not rules["match"]:
        refuse_keys(position, ("levels", "previous"), f"the rules {position.rules} have no match")
    if rules["no_tribute"]:
        refuse_keys(position, ("tribute", "resisted"), "these rules have no tribute")
    if position.previous is None:
        refuse_keys(position, ("tribute", "resisted"), "without previous, nobody knows who pays whom")
    position, others = face_up(position, lambda text: spell_cards(read_cards(text)).split(), SEATS)
    hand, rules = read_cards(position.hand), rules.copy()
    rules["match"] |= position.levels is not None
    tables = (_endgame if is_endgame(position) else _follow_plays)(position, rules, level, hand)
    if position.levels is not None:
        _set_team_levels(tables[0], position, rules, level)
    tables["hands"] = 0
    for steps, cards in enumerate([hand, *map(read_cards, others)]):
        tables["hands"][0, after(int(tables["turn"][0]), steps)] = cards
    return tables
