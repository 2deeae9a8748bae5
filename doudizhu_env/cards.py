"""Suits do not matter, so a set of cards is the counts of `cardkit.bits`, from 3 up to the big joker."""

import numpy as np

from cardkit.bits import below, one

ACE, TWO, SMALL_JOKER, BIG_JOKER = 11, 12, 13, 14
JOKERS = one(SMALL_JOKER) + one(BIG_JOKER)
CHAIN_RANKS = below(TWO)  # chains stop at A
EVERY_CARD = 4 * below(SMALL_JOKER) + JOKERS
DECK = np.array([*range(SMALL_JOKER)] * 4 + [SMALL_JOKER, BIG_JOKER], np.uint8)
HAND_SIZE, LARGEST_HAND = 17, 20
