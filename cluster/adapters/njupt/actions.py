"""Actions on the wire, `[type, rank, cards]`, to and from our moves."""

import ast
from typing import Any

import numpy as np

from cardkit.bits import lowest
from cardkit.jit import Record
from guandan_env.cards import SMALL_JOKER, Cards
from guandan_env.plays import FOUR_JOKERS, MOVE, PASS, RETURN, TRIBUTE, TYPE_NAMES, write_move
from guandan_env.spelling import RANK_NAMES, read_cards, spell

Action = list[Any]
Message = dict[str, Any]
_RENAMED = {PASS: "PASS", TRIBUTE: "tribute", RETURN: "back"}
_KINDS = {_RENAMED.get(kind, name): kind for kind, name in enumerate(TYPE_NAMES)}


def to_action(move: Record) -> Action:
    play = spell(move)
    kind = TYPE_NAMES.index(play.type)
    if kind == PASS:
        return ["PASS"] * 3
    if kind == FOUR_JOKERS:
        return ["Bomb", "JOKER", play.cards.split()]
    return [_RENAMED.get(kind, play.type), _RENAMED.get(kind, play.rank), play.cards.split()]


def decoded(action: Action | str | None) -> Action:
    """The 2020 server sends some actions as Python literals. No action at all reads as a pass."""
    found = ast.literal_eval(action) if isinstance(action, str) else action
    if not found or found[0] is None:
        return ["PASS"] * 3
    return ["Bomb", "JOKER", found[2]] if found[0] == "FourKings" else found


def to_move(action: Action, level: int) -> Record:
    """Takes the server's word that the action is a play."""
    name, rank_name, faces = action
    move, kind = np.zeros(1, MOVE)[0], _KINDS[name]
    cards = Cards(0, 0) if kind == PASS else read_cards(" ".join(faces))
    if rank_name == "JOKER":
        write_move(move, FOUR_JOKERS, SMALL_JOKER, cards, level)
    elif kind != PASS:
        write_move(move, kind, lowest(cards.once) if kind >= TRIBUTE else RANK_NAMES.index(rank_name), cards, level)
    return move
