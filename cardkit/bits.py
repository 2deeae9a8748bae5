"""Fifteen ranks in one integer.

*Counts* give each rank four bits, lowest rank first: 0x2001 is one card of rank 0 and two of rank 3.
No count exceeds 8. *Flags* are counts that are all 0 or 1, so they serve as sets of ranks.
"""

from typing import Any

from numba import int64
from numba.extending import intrinsic, overload

from cardkit.jit import helper

RANKS = 15
ONE_OF_EACH = 0x111_1111_1111_1111
ONE_A_BYTE = 0x0101_0101_0101_0101
LOW_HALVES = 15 * ONE_A_BYTE


def popcount(bits: int) -> int:
    return int(bits).bit_count()


@intrinsic
def _native_popcount(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, args: builder.ctpop(args[0])


@overload(popcount)
def _compiled_popcount(bits):  # type: ignore[no-untyped-def]  # numba compares the two signatures
    return lambda bits: _native_popcount(bits)


def running_sums(fields: int, ones: int) -> int:
    """A product whose top may overflow. numba lets the compiler assume that a plain `*` never does."""
    return int(fields) * int(ones)


@intrinsic
def _wrapping_product(_: Any, left: Any, right: Any) -> Any:
    return int64(int64, int64), lambda context, builder, signature, args: builder.mul(*args)


@overload(running_sums)
def _compiled_running_sums(fields, ones):  # type: ignore[no-untyped-def]
    return lambda fields, ones: _wrapping_product(fields, ones)


@helper
def one(rank: int) -> int:
    return 1 << (4 * rank)


@helper
def below(rank: int) -> int:
    """Flags of the ranks under `rank`."""
    return ONE_OF_EACH & (one(rank) - 1)


@helper
def span(first: int, length: int) -> int:
    """Flags of `length` ranks in a row."""
    return ranks_up(below(length), first)


@helper
def ranks_up(counts: int, steps: int) -> int:
    return counts << (4 * steps)


@helper
def whole_ranks(flags: int) -> int:
    """A mask of all four bits of each flagged rank, to keep or to drop those ranks of some counts."""
    return 15 * flags


@helper
def count(counts: int, rank: int) -> int:
    return (counts >> (4 * rank)) & 15


@helper
def tally(flags: int) -> int:
    """How many ranks are flagged. One product sums them, sooner than Arm can count bits."""
    return count(running_sums(flags, ONE_OF_EACH), RANKS - 1)


@helper
def total(counts: int) -> int:
    by_byte = (counts & LOW_HALVES) + ((counts >> 4) & LOW_HALVES)
    return (running_sums(by_byte, ONE_A_BYTE) >> 56) & 255


@helper
def present(counts: int) -> int:
    """Flags of the ranks that have any of their four bits set."""
    counts |= counts >> 2
    return (counts | (counts >> 1)) & ONE_OF_EACH


@helper
def at_least(counts: int, cards: int) -> int:
    """Flags of the ranks held `cards` times or more, for 1 to 8 cards."""
    return ((counts + (8 - cards) * ONE_OF_EACH) >> 3) & ONE_OF_EACH


@helper
def exactly(counts: int, cards: int) -> int:
    return at_least(counts, cards) ^ at_least(counts, cards + 1)


@helper
def contains(counts: int, part: int) -> bool:
    """Whether each rank has as many cards as `part` wants: subtracting it then borrows from no other rank."""
    borrows = (counts - part) ^ counts ^ part
    return not borrows & (ONE_OF_EACH << 4)


@helper
def saturating_minus(counts: int, gone: int) -> int:
    """Subtract rank by rank, stopping at none: 0x251 less 0x322 is 0x030."""
    padded = counts + 7 * ONE_OF_EACH - (gone - at_least(gone, 8))  # an 8 is taken in two steps, so no rank borrows
    padded -= at_least(gone, 8) & at_least(counts, 8)
    some_left = (padded >> 3) & ONE_OF_EACH
    return (padded & (7 * some_left)) + some_left


@helper
def lowest_bit(bits: int) -> int:
    return popcount((bits & -bits) - 1)


@helper
def lowest(counts: int) -> int:
    """The lowest rank present. Loops visit flags with this and `flags &= flags - 1`."""
    return lowest_bit(counts) >> 2


@helper
def highest(flags: int) -> int:
    """The highest rank flagged."""
    for shift in (4, 8, 16, 32):
        flags |= flags >> shift
    return tally(flags) - 1


@helper
def planes(first: int, second: int, third: int, fourth: int) -> int:
    """Four sets of flags side by side, as a feature."""
    return first | (second << 1) | (third << 2) | (fourth << 3)


@helper
def thermometers(counts: int) -> int:
    return planes(at_least(counts, 1), at_least(counts, 2), at_least(counts, 3), at_least(counts, 4))
