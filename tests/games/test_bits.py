from collections import Counter

import numba
import numpy as np

from cardkit import bits
from cardkit.shuffle import shuffled
from guandan_env.cards import ACE, in_suit, strength, stronger_than
from guandan_env.plays import STRAIGHT_FLUSH, flush_starts, starts


def packed(counts):
    return sum(int(count) << 4 * rank for rank, count in enumerate(counts))


def test_cards_and_ranks_are_summed_alike_when_compiled():
    def sums(counts):
        return bits.total(counts), bits.tally(bits.present(counts))

    compiled = numba.njit(sums)
    for counts in np.random.default_rng(0).integers(9, size=(300, bits.RANKS)):
        assert compiled(packed(counts)) == sums(packed(counts)) == (counts.sum(), np.count_nonzero(counts))


def test_counts_are_subtracted_rank_by_rank():
    rng = np.random.default_rng(0)
    for counts, gone in rng.integers(9, size=(300, 2, bits.RANKS)):
        gone = gone * (rng.random(bits.RANKS) < rng.random())
        assert bits.saturating_minus(packed(counts), packed(gone)) == packed(np.maximum(counts - gone, 0))
        assert bits.contains(packed(counts), packed(gone)) == (counts >= gone).all()


def test_flushes_found_in_all_suits_at_once_are_those_of_each_suit():
    for faces in np.random.default_rng(0).integers(1 << 58, size=300).tolist():
        for wilds in range(3):
            by_suit = [starts(in_suit(faces, suit), wilds, STRAIGHT_FLUSH) for suit in range(4)]
            assert flush_starts(faces, wilds) == bits.planes(*by_suit)


def test_stronger_ranks_follow_the_level():
    for level in range(ACE + 1):
        for power in range(bits.RANKS):
            assert stronger_than(power, level) == packed(strength(rank, level) > power for rank in range(bits.RANKS))


def test_every_order_of_a_deck_is_as_likely():
    orders = Counter(map(bytes, shuffled(np.arange(4, dtype=np.uint8), 48_000, np.random.default_rng(0))))
    assert len(orders) == 24
    assert all(abs(times - 2000) < 160 for times in orders.values())  # 3.6 standard errors
