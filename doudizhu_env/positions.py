"""A table from a position, as a person writes it down."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from cardkit import speakers
from cardkit.bits import saturating_minus, total
from cardkit.endgames import cards_gone, face_up, is_endgame, play_to_beat, seat_the_rest, share_gone
from cardkit.errors import InputError
from cardkit.game import PLAYING, Log, Play, Position, Rules
from cardkit.jit import Record
from cardkit.positions import FIRST_ROW, blaming, check_hand_size, refuse_keys, replay_blind
from doudizhu_env import deal
from doudizhu_env.cards import DECK, EVERY_CARD, HAND_SIZE
from doudizhu_env.plays import TYPE_NAMES
from doudizhu_env.referee import excess, follow, judge, read_play
from doudizhu_env.rules import START
from doudizhu_env.spelling import RANK_NAMES, read_cards, spell_cards
from doudizhu_env.stakes import restake
from doudizhu_env.table import BIDDING, DOUBLING, SEATS, TABLE, after

DEALT = SEATS * HAND_SIZE
ROLES = {  # steps round the table from the landlord
    **dict.fromkeys(speakers.LANDLORD, (0,)),
    **dict.fromkeys((*speakers.AFTER_LANDLORD, "下家"), (1,)),
    **dict.fromkeys((*speakers.BEFORE_LANDLORD, "上家"), (2,)),
    **dict.fromkeys(speakers.PEASANT, (1, 2)),
}
ROLE_NAMES = "landlord", "landlord_down", "landlord_up"


def blank_table(rules: Rules, extra: int = 0) -> np.ndarray:
    """One table at the start of a deal, whose hands mean nothing until they are filled in."""
    tables, starts = np.zeros(1, TABLE), np.zeros(1, START)
    starts["rules"], starts["deck"] = rules, DECK
    if extra:
        starts["deck"][0, DEALT:] = [RANK_NAMES.index(name) for name in spell_cards(extra)]
    deal.begin(tables, FIRST_ROW, starts)
    tables["hands"] = 0
    return tables


def _steps_of(role: str) -> tuple[int, ...]:
    if (steps := ROLES.get(speakers.plain_name(role))) is None:
        raise InputError(f"{role!r} is not a role; choose from {', '.join(ROLES)}")
    return steps


def _check_role(table: Record, role: str) -> None:
    steps = _steps_of(role)
    if table.phase == BIDDING:
        raise InputError("the bidding goes on, so nobody has a role yet")
    if (due := (table.turn - table.landlord) % SEATS) not in steps:
        raise InputError(f"after these plays {ROLE_NAMES[due]} is on turn, not {role}; is a pass missing?")


def _seat_names(table: Record) -> speakers.SeatNames:
    """上家 and 下家 may be counted from the landlord or from oneself."""
    names = speakers.names_around(table.turn, table.teams)
    for role, steps in ROLES.items():
        names[role] = names.get(role, set()) | {after(table.landlord, step) for step in steps}
    return names


def _declare(tables: np.ndarray, key: str, amounts: Sequence[int] | None, phase: int) -> None:
    table = tables[0]
    for amount in amounts or ():
        if table["phase"] != phase:
            raise InputError(f"there are {key} after the last, or before the bidding has ended")
        deal.play(tables, FIRST_ROW, judge(table, Play("", str(amount), ""))[None])


def rules_of(position: Position | Log, rules: Rules) -> Rules:
    """The keys that are given say how the deal opened. Rules that are named beside them have to agree."""
    if position.bids is not None:
        refuse_keys(position, ["calls"], "there are bids")
    if position.rules:
        opening = "calls" if rules["robbing"] else "bids"
        is_used = {"bids": False, "calls": False, opening: rules["bidding"], "doubles": rules["doubling"]}
        for key in (key for key, used in is_used.items() if not used):
            what = "bidding" if key == opening else key
            refuse_keys(position, [key], f"the rules {position.rules} have no {what}")
    rules = rules.copy()
    rules["robbing"], rules["doubling"] = position.calls is not None, position.doubles is not None
    rules["bidding"] = position.bids is not None or position.calls is not None
    return rules


def _after_bidding(position: Position, rules: Rules) -> np.ndarray:
    if (extra := read_cards(position.extra) if position.extra else 0) and total(extra) != len(DECK) - DEALT:
        raise InputError(f"the landlord takes 3 extra cards, not {total(extra)}")
    tables = blank_table(rules_of(position, rules), extra)
    _declare(tables, "bids", position.bids, BIDDING)
    _declare(tables, "calls", position.calls, BIDDING)
    _declare(tables, "doubles", position.doubles, DOUBLING)
    if not extra:
        tables["shown"] = 0
    return tables


def _follow_plays(tables: np.ndarray, position: Position, hand: int) -> None:
    table = tables[0]
    if said := replay_blind(table, position.plays, TYPE_NAMES, partial(follow, table, only_hand=hand), judge):
        speakers.check_speakers(said, _seat_names(table))
    if position.role is not None:
        _check_role(table, position.role)
    check_hand_size(table, total(hand))
    if not (shown := int(table["shown"])):
        return
    unseen = saturating_minus(EVERY_CARD - sum(table["played"].tolist()), hand)
    if clash := excess(shown, hand if table["turn"] == table["landlord"] else unseen):
        raise InputError(f"the landlord took {clash} and has not played it, which the hand and the plays rule out")
    if total(shown) > table["left"][table["landlord"]]:
        raise InputError(f"the landlord has too few cards left to hold {spell_cards(shown)}")


def _as_three_seats(position: Position) -> Position:
    """A puzzle for two. The rival sits last, and the seat between has no cards."""
    if not position.others or len(position.others) != 1:
        return position
    name, play = speakers.split_speaker(position.beat or "", TYPE_NAMES)
    is_landlord = position.role is None or _steps_of(position.role) == (0,)
    beat = position.beat if name in speakers.ME or not play else f"last: {play}"
    return position._replace(others=["", *position.others], role=ROLE_NAMES[0 if is_landlord else 1], beat=beat)


def _set_endgame(table: Record, position: Position, hand: int) -> None:
    def names(cards: int) -> Counter[str]:
        return Counter(spell_cards(cards))

    if table.phase != PLAYING or position.role is None or len(steps := _steps_of(position.role)) > 1:
        raise InputError(f"an endgame needs all of the bids or none, and your role: {', '.join(ROLE_NAMES)}")
    table.turn, left = after(table.landlord, steps[0]), position.left or ()
    played = seat_the_rest(table, total(hand), left, fewest=1 if position.others is None else 0)
    if not table.left[table.landlord] or table.left.sum() == table.left[table.landlord]:
        raise InputError("the deal is over")
    restake(table)
    listed = read_cards(position.unseen or position.gone or "")
    gone = cards_gone(names(EVERY_CARD), names(hand), names(listed), position.gone is None, left)
    if to_beat := play_to_beat(position, TYPE_NAMES, _seat_names(table)):
        with blaming("the play to beat"):
            table.top = read_play(to_beat[1], table.start.rules.kickers)
        table.top.seat = to_beat[0]
        if not table.left[table.top.seat]:
            raise InputError("the play to beat is that of a seat with no cards")
    for seat, share in enumerate(share_gone(gone, played, table.top.seat, names(table.top.cards))):
        table.played[seat], table.turns[seat] = read_cards("".join(sorted(share, key=RANK_NAMES.index))), len(share)


def recreate(position: Position, rules: Rules) -> np.ndarray:
    """With no bids given, seat 0 is the landlord."""
    refuse_keys(position, ("level", "levels", "seat", "previous", "tribute", "resisted"), "this is doudizhu")
    position, others = face_up(_as_three_seats(position), lambda text: spell_cards(read_cards(text)), SEATS)
    hand, tables = read_cards(position.hand), _after_bidding(position, rules)
    if is_endgame(position):
        _set_endgame(tables[0], position, hand)
    else:
        _follow_plays(tables, position, hand)
    tables["hands"] = 0
    for steps, cards in enumerate([hand, *map(read_cards, others)]):
        tables["hands"][0, after(int(tables["turn"][0]), steps)] = cards
    return tables
