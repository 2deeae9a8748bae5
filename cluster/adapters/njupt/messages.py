"""What the referee says, in the form that the contest's bots read. No message shows another seat's hand."""

import numpy as np

from cardkit.game import PLAYING
from cardkit.jit import Record
from cluster.adapters.njupt.actions import Action, Message, to_action
from guandan_env.cards import BIG_JOKER_FACE
from guandan_env.plays import PASS, TRIBUTE
from guandan_env.spelling import RANK_NAMES, spell_cards
from guandan_env.table import PAYING, RETURNING, SEATS, team

STAGES = {PLAYING: "play", PAYING: "tribute", RETURNING: "back"}


def notice(stage: str, **fields: object) -> Message:
    return {"type": "notify", "stage": stage, **fields}


def _view(table: Record, seat: int) -> Message:
    levels = table.start.team_levels if table.start.rules.match else [table.level] * 2
    return {
        "handCards": spell_cards(table.hands[seat]).split(),
        "selfRank": RANK_NAMES[levels[team(seat)]],
        "oppoRank": RANK_NAMES[levels[1 - team(seat)]],
        "curRank": RANK_NAMES[table.level],
    }


def _trick(last: Record | None, top: Record) -> Message:
    if last is None or top.kind == PASS:
        return {"curPos": -1, "curAction": None, "greaterPos": -1, "greaterAction": None}
    return {
        "curPos": int(last.seat),
        "curAction": to_action(last),
        "greaterPos": int(top.seat),
        "greaterAction": to_action(top),
    }


def beginning(table: Record, seat: int) -> Message:
    return notice("beginning", myPos=seat, **_view(table, seat))


def anti_tribute(table: Record) -> Message | None:
    """At the start of a deal, only an anti-tribute has shown any cards."""
    seats = [seat for seat in range(SEATS) if table.shown[seat].once >> BIG_JOKER_FACE]
    return notice("anti-tribute", antiNum=len(seats), antiPos=seats) if seats else None


def gifts(table: Record, kind: int) -> Message:
    given = [move for move in table.history[: table.length] if move.kind == kind]
    result = [[int(move.seat), int(table.exchanges_with[move.seat]), spell_cards(move.cards)] for move in given]
    return notice("tribute" if kind == TRIBUTE else "back", result=result)


def played(table: Record, top_before: Record) -> Message:
    last = table.history[table.length - 1]
    return notice("play", **_trick(last, top_before if last.kind == PASS else last))


def act(table: Record, actions: list[Action]) -> Message:
    moves = table.history[: table.length]
    plays = moves[np.count_nonzero(moves["kind"] >= TRIBUTE) :]
    latest = {seat: place for place, seat in enumerate(plays["seat"].tolist())}
    return {
        "type": "act",
        "stage": STAGES[table.phase],
        **_view(table, table.turn),
        "publicInfo": [
            {"rest": left, "playArea": to_action(plays[latest[seat]]) if seat in latest else None}
            for seat, left in enumerate(table.left.tolist())
        ],
        **_trick(plays[-1] if latest else None, table.top),
        "actionList": actions,
        "indexRange": len(actions) - 1,
    }


def episode_over(table: Record) -> Message:
    rest = [[seat, spell_cards(table.hands[seat]).split()] for seat in range(SEATS) if table.left[seat]]
    return notice("episodeOver", order=table.order.tolist(), curRank=RANK_NAMES[table.level], restCards=rest)
