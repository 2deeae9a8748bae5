"""The rule switches, and how a deal starts."""

import numpy as np

from cardkit.game import Rules, record, switches_of
from cardkit.shuffle import clumped, shuffled
from doudizhu_env.cards import DECK

# Which kickers a play may carry. None ever shares a rank with the main part, except under ANY_KICKERS.
RLCARD_KICKERS = 0  # no rocket, no bomb, and no trio next to an aeroplane
BOTZONE_KICKERS = 1  # all of different ranks; consecutive fours are a play too
ANY_KICKERS = 2  # for reading what another referee has allowed

RULES = record(
    bidding="?",  # without it, seat 0 is landlord at a bid of 1
    spring="?",
    all_pass_is_void="?",  # otherwise seat 0 is landlord at a bid of 1
    kickers="i1",
    robbing="?",  # 叫地主 and 抢地主, in place of bids of 1 to 3
    doubling="?",  # 加倍
    cap="i2",  # on what one peasant wins or loses; 0 for none
    clumped="?",  # 不洗牌
)
SWITCH_VALUES = {
    "kickers": {"0": RLCARD_KICKERS, "1": BOTZONE_KICKERS},
    "cap": {str(cap): cap for cap in range(10_001)},
}
_STANDARD = {"bidding": True, "spring": True, "all_pass_is_void": True}
PRESETS = {
    "standard": switches_of(RULES, **_STANDARD),
    "cardplay": switches_of(RULES),
    "botzone": switches_of(RULES, bidding=True, spring=True, kickers=BOTZONE_KICKERS),
    "app": switches_of(RULES, **_STANDARD, robbing=True, doubling=True),
    "no_shuffle": switches_of(RULES, **_STANDARD, robbing=True, doubling=True, cap=256, clumped=True),
}

START = record(rules=RULES, deck=("u1", len(DECK)))  # ranks: 17 for each seat in turn, then the landlord's 3
UNBID_SHARE = 0.35
STRAYS = 0.25  # of a clumped deck


def draw(rules: Rules, deals: int, rng: np.random.Generator) -> np.ndarray:
    starts = np.zeros(deals, START)
    starts["rules"] = rules
    starts["deck"] = clumped(DECK, DECK, deals, STRAYS, rng) if rules["clumped"] else shuffled(DECK, deals, rng)
    return starts


def draw_for_training(rules: Rules, deals: int, rng: np.random.Generator) -> np.ndarray:
    """Some deals skip the bidding.

    A beginner loses as landlord, so it would learn never to bid and then never play a card. These
    deals also teach the weak landlord hands that `cardplay` asks for.
    """
    starts = draw(rules, deals, rng)
    unbid = rng.random(deals) < UNBID_SHARE
    starts["rules"]["bidding"][unbid] = starts["rules"]["spring"][unbid] = False
    return starts


def lineups(rules: Rules) -> list[tuple[int, ...]]:
    return [(0,), (1,), (2,)] if rules["bidding"] else [(0,)]
