"""Guandan's plays the slow and obvious way: try every subset, with every card that each wild could be."""

from collections import Counter
from itertools import combinations, product

RANKS = "23456789TJQKA"
RUN = "A" + RANKS


def strength(rank, level):
    return [*(other for other in RANKS if other != level), level, "B", "R"].index(rank)


def kinds_of(cards):
    """The (type, rank) of cards in which nothing is wild."""
    counts = Counter(card[1] for card in cards)
    shape, commonest = sorted(counts.values()), counts.most_common(1)[0][0]
    if counts == {"B": 2, "R": 2}:
        return "FourKings", "B"
    if len(counts) == 1:
        return {1: "Single", 2: "Pair", 3: "Trips"}.get(len(cards), "Bomb"), commonest
    if shape == [2, 3]:
        return "ThreeWithTwo", commonest
    name = {(1, 1, 1, 1, 1): "Straight", (2, 2, 2): "ThreePair", (3, 3): "TwoTrips"}.get(tuple(shape))
    for start in range(len(RUN) - len(shape) + 1):
        if name and set(RUN[start : start + len(shape)]) == set(counts):
            flush = name == "Straight" and len({card[0] for card in cards}) == 1
            return "StraightFlush" if flush else name, RUN[start]
    return None


def readings(cards, level):
    naturals = [card for card in cards if card != "H" + level]
    if not naturals:
        return {kinds_of(cards)}
    suits = {naturals[0][0], "C" if naturals[0][0] != "C" else "D"}  # its own suit, and any other
    stand_ins = product([suit + rank for suit in suits for rank in RANKS], repeat=len(cards) - len(naturals))
    return {kinds_of([*naturals, *others]) for others in stand_ins} - {None}


def order(play, level):
    """(tier, place): bombs have tiers above 0."""
    kind, rank, cards = play
    tier = {"Bomb": len(cards), "StraightFlush": 5.5, "FourKings": 11}.get(kind, 0)
    in_a_row = kind in ("Straight", "ThreePair", "TwoTrips", "StraightFlush")
    return tier, RUN.index(rank) if in_a_row else strength(rank, level)


def beats(play, top, level):
    return (play[0] == top[0] or order(play, level)[0] > 0) and order(play, level) > order(top, level)


def leads(hand, level):
    subsets = {cards for size in range(1, 11) for cards in combinations(sorted(hand), size)}
    return {(kind, rank, cards) for cards in subsets for kind, rank in readings(cards, level)}
