"""What the cards that a seat has not seen could do to a play."""

from cardkit.bits import at_least, below, count, present, tally
from cardkit.game import TIER
from cardkit.jit import Record, helper, wide
from guandan_env.cards import (
    BIG_JOKER,
    EVERY_FACE,
    SMALL_JOKER,
    Cards,
    by_strength,
    minus,
    naturals,
    naturals_by_strength,
    rank_counts,
    wilds_in,
)
from guandan_env.plays import FOUR_JOKERS, STRAIGHT_FLUSH, WIDTH, flush_starts, is_bomb, is_sequence, starts
from guandan_env.table import SEATS


@helper
def unseen_cards(table: Record) -> Cards:
    """What the other three hold between them."""
    unseen = minus(Cards(EVERY_FACE, EVERY_FACE), table.hands[table.turn])
    for seat in range(SEATS):
        unseen = minus(unseen, table.played[seat])
    return unseen


@helper
def beaters(move: Record, unseen: Cards, level: int) -> int:
    """How many unseen ranks could beat a play in its own kind, without wilds.

    Every bomb is taken for one of cards alike, whatever its tier. Trained weights expect that: see `bombs_above`.
    """
    higher = ~below(wide(move.power) % TIER + 1)
    if is_bomb(move.kind):
        counts, cards = naturals_by_strength(unseen, level), wide(move.card_count)
        as_long, longer = at_least(counts, min(cards, 8)), at_least(counts, min(cards + 1, 8))
        return tally((as_long & higher) | longer)
    if is_sequence(move.kind):
        return tally(starts(rank_counts(unseen), 0, move.kind) & higher)
    return tally(at_least(by_strength(rank_counts(unseen), level), WIDTH[move.kind]) & higher)


@helper
def _ranks_with(counts: int, wilds: int, cards: int) -> int:
    """Flags of the ranks that could give so many cards alike. Jokers cannot."""
    return at_least(counts, cards - wilds) & below(SMALL_JOKER) if cards - wilds <= 8 else 0


@helper
def bombs_above(move: Record, unseen: Cards, level: int) -> int:
    """How many bombs the unseen cards, wilds included, could put on a bomb.

    Each rank counts once, and so does each start of a straight flush, and the four jokers.
    """
    if move.kind == FOUR_JOKERS:
        return 0
    counts, wilds = naturals_by_strength(unseen, level), wilds_in(unseen, level)
    higher = ~below(wide(move.power) % TIER + 1)
    flushes = present(flush_starts(naturals(unseen, level).once, wilds))
    if move.kind == STRAIGHT_FLUSH:  # which ranks between five alike and six
        ranks, flushes = _ranks_with(counts, wilds, 6), flushes & higher
    else:
        cards = wide(move.card_count)
        ranks = (_ranks_with(counts, wilds, cards) & higher) | _ranks_with(counts, wilds, cards + 1)
        flushes = flushes if cards <= 5 else 0
    four_jokers = 1 if count(counts, SMALL_JOKER) + count(counts, BIG_JOKER) == 4 else 0
    return tally(ranks) + tally(flushes) + four_jokers
