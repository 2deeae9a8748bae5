"""What the seat on turn can make sure of, whatever the hidden hands are.

A move is *proved* if its side is then certain to be the next to go out: the move empties the hand, or feeds a partner
who must go out, or no rival can beat it and a *line* of such leads ends in one of those two ways. A partner is taken
not to get in the way.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cardkit.bits import contains, present, whole_ranks
from cardkit.game import NOBODY, PASS, PLAYING, TIER
from cardkit.jit import Record, helper, loop, wide
from cardkit.loops import Bound

MOST_HANDS = 1000  # that one move's lines may pass through
NO_LINE = -np.inf
Hand = Any

# (table, seat, the seat that goes out next or NOBODY, the bombs played until then) -> that seat's least and most score
ScoreRange = Callable[[Record, int, int, int], tuple[float, float]]


class Lore(NamedTuple):
    """What a game tells the prover. None of these reads a hand but that of the seat on turn."""

    hand_after: Callable[[Record, Record], Hand]  # (table, move)
    without: Callable[[Hand, Hand], Hand]
    natural_counts: Callable[[Record, Hand], int]  # (table, cards), with the wilds left out
    list_leads: Callable[[Record, Hand, np.ndarray, np.ndarray], int]  # (table, hand, scratch, moves)
    might_beat: Callable[[Record, int, Record, np.ndarray], bool]  # (table, seat, play, scratch), in some world
    last_card_beats: Callable[[Record, int, Record], bool]  # (table, seat, play), in every world
    score_range: ScoreRange


def proving(lore: Lore, move: np.dtype, most: int, scratch: np.dtype) -> Bound:
    hand_after, without, natural_counts, list_leads, might_beat, last_card_beats, score_range = lore

    @helper
    def heir(table: Record, play: Record, owner: int, notes: np.ndarray) -> int:
        """Who profits from the trick: the seat on turn by leading next, its partner by going out, or else NOBODY."""
        me, seats = wide(table.turn), len(table.left)
        seat = (me + 1) % seats
        while seat != owner:
            if table.teams[seat] != table.teams[me]:
                if table.left[seat] and might_beat(table, seat, play, notes):
                    return NOBODY
            elif table.left[seat] == 1 and last_card_beats(table, seat, play):
                return seat
            seat = (seat + 1) % seats
        if table.teams[owner] != table.teams[me]:
            return NOBODY
        if owner == me or not table.left[owner]:
            return me
        return owner if table.left[owner] == 1 else NOBODY

    @helper
    def one_play_holds(table: Record, counts: int, leads: np.ndarray) -> bool:
        for lead in leads:  # noqa: SIM110
            if contains(natural_counts(table, lead.cards), counts):
                return True
        return False

    def prove(
        tables: np.ndarray,
        rows: np.ndarray,
        offsets: np.ndarray,
        moves: np.ndarray,
        bounds: np.ndarray,
        notes: np.ndarray,
        room: np.ndarray,
    ) -> None:
        def best_line(table: Record, first: tuple[Hand, int, int]) -> tuple[float, float]:
            """From a hand on lead, with its size and the bombs played on the way to it."""
            me, best, ceiling = wide(table.turn), (NO_LINE, NO_LINE), np.inf
            waiting, seen = [first], {first}
            while waiting and best[0] < ceiling and len(seen) < MOST_HANDS:
                hand, cards, bombs = waiting.pop()
                leads, known = room[: list_leads(table, hand, notes, room)], len(waiting)
                stranded, bombs_held = natural_counts(table, hand), 0  # stranded: in no lead that keeps the lead
                for lead in leads:
                    is_bomb = 1 if lead.power >= TIER else 0
                    bombs_held += is_bomb
                    taker = heir(table, lead, me, notes)
                    if lead.card_count == cards or taker not in (me, NOBODY):
                        out = me if lead.card_count == cards else taker
                        ending = score_range(table, me, out, bombs + is_bomb)
                        best = ending if ending[0] > best[0] else best
                        stranded = 0
                    elif taker == me:
                        stranded &= ~whole_ranks(present(natural_counts(table, lead.cards)))
                        waiting.append((without(hand, lead.cards), cards - lead.card_count, bombs + is_bomb))
                if ceiling == np.inf:
                    ceiling = score_range(table, me, me, bombs + bombs_held)[0]
                can_end = one_play_holds(table, stranded, leads)
                further, waiting = waiting[known:], waiting[:known]
                for after in further:
                    if can_end and after not in seen:
                        seen.add(after)
                        waiting.append(after)
            return best

        for index, row in enumerate(rows):
            table = tables[row]
            me = wide(table.turn)
            by_the_rules = score_range(table, me, NOBODY, 0)
            for place in range(offsets[index], offsets[index + 1]):
                play, found = moves[place], (NO_LINE, NO_LINE)
                if table.phase == PLAYING:
                    left, bombs = wide(table.left[me] - play.card_count), 1 if play.power >= TIER else 0
                    if play.kind == PASS:
                        taker = heir(table, table.top, wide(table.top.seat), notes)
                    else:
                        taker = heir(table, play, me, notes) if left else me
                    if taker == me and left:
                        found = best_line(table, (hand_after(table, play), left, bombs))
                    elif taker != NOBODY:
                        found = score_range(table, me, taker, bombs)
                bounds[place].least, bounds[place].most = by_the_rules if found[0] == NO_LINE else found
                bounds[place].is_proved = found[0] > by_the_rules[0]

    compiled = loop(prove, around=might_beat, allocates=True)

    def bound(tables: np.ndarray, rows: np.ndarray, offsets: np.ndarray, moves: np.ndarray, bounds: np.ndarray) -> None:
        compiled(tables, rows, offsets, moves, bounds, np.empty(most, scratch), np.empty(most, move))

    return bound
