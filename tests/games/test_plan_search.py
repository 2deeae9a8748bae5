"""The shared search, its bounds and the plan cache must not change any feature."""

import zlib
from itertools import product

import numpy as np
import pytest
from numba import njit

from cardkit.bits import one
from cardkit.game import TIER
from cardkit.tables import Tables
from guandan_env import features
from guandan_env.cards import BIG_JOKER, SMALL_JOKER, Cards, minus, store
from guandan_env.game import GAME
from guandan_env.groups import MOST_WILDS, compute_census, get_census_cost
from guandan_env.plan import plan_hand
from guandan_env.plays import BOMB, FULL_HOUSE, PAIR, SINGLE, TRIPS
from guandan_env.positions import blank_table
from guandan_env.spelling import read_cards, read_level
from guandan_env.splits import MAX_SPLIT_COUNT, SEARCH, get_max_saving, list_splits
from guandan_env.table import PLAN_CACHE_SIZE

# Computed by the release that ran one unsorted search for each choice, with no cache.
EXPECTED_CHECKSUMS = {"guandan": 1309870619, "doudizhu": 222109388}


def deal_tables(game, preset, table_count, rng):
    return Tables.dealt(game, game.draw(game.rules(preset), table_count, rng))


def choose_small_plays(choices, rng):
    """Return random action indices that keep bombs and long plays in the hand, as a trained agent does."""
    moves = choices.moves
    return choices.best(rng.random(len(moves)) - 0.15 * moves["card_count"] - 0.5 * (moves["power"] >= TIER))


def compute_feature_checksum(game):
    rng, checksum = np.random.default_rng(0), 0
    for preset in game.presets:
        tables = deal_tables(game, preset, 100, rng)
        while len(choices := tables.advance()):
            for words in (*choices.observe(), choices.reveal()):
                checksum = zlib.crc32(words.tobytes(), checksum)
            choices.play(choose_small_plays(choices, rng))
    return checksum


def assert_plans_match_separate_searches(choices):
    plan_words = choices.observe()[1][:, 2]
    rows = choices.rows.repeat(choices.counts)
    for row, move, plan_word in zip(rows, choices.moves, plan_words, strict=True):
        table = choices.tables.state[row]
        hand, level = Cards(*table.hands[table.turn].item()), int(table.level)
        remainder = minus(hand, Cards(*move.cards.item()))
        assert plan_word == features._rest(plan_hand(hand, level), plan_hand(remainder, level), level)


@njit
def fill_search(search, hand, level):
    list_splits(search, hand, level)


def test_features_match_released_checksums(game):
    assert compute_feature_checksum(game) == EXPECTED_CHECKSUMS[game.name]


@pytest.mark.parametrize("preset", ["official", "no_shuffle"])
def test_cached_plans_match_separate_searches(preset):
    rng, max_move_count = np.random.default_rng(1), 0
    tables = deal_tables(GAME, preset, 12, rng)
    for _ in range(16):
        choices = tables.advance()
        assert_plans_match_separate_searches(choices)
        max_move_count = max(max_move_count, choices.counts.max())
        choices.play(choose_small_plays(choices, rng))
    assert max_move_count > PLAN_CACHE_SIZE


def test_plans_are_correct_when_split_list_overflows():
    hand, level = (
        read_cards(" ".join(["S" + rank for rank in "3456789TJQKA"] * 2 + ["S2", "H2", "H2"])),
        read_level("2"),
    )
    search = np.zeros(1, SEARCH)[0]
    fill_search(search, hand, level)
    assert search.split_count > MAX_SPLIT_COUNT
    tables = Tables.holding(GAME, blank_table(GAME.rules(), level))
    store(tables.state[0].hands[0], hand)
    assert_plans_match_separate_searches(tables.advance())


def test_new_deal_clears_plan_cache():
    """The same hand has another plan at another level."""
    tables = deal_tables(GAME, "cardplay", 12, np.random.default_rng(2))
    tables.advance().observe()
    starts = tables.state["start"].copy()
    starts["level"] = (starts["level"] + 1) % 13
    tables.begin(tables.rows, starts)
    assert_plans_match_separate_searches(tables.advance())


def test_replaced_hands_do_not_use_stale_plans():
    tables = deal_tables(GAME, "cardplay", 12, np.random.default_rng(3))
    tables.advance().observe()
    tables.state["hands"] = np.roll(tables.state["hands"], 1, axis=1)
    assert_plans_match_separate_searches(tables.advance())


@njit
def compute_max_saving(remainders, move_counts, move_wild_count):
    """Return the most that adding a move's cards to any of the counts in `remainders` raises their cost."""
    max_saving = -(1 << 30)
    for remainder in remainders:
        for wild_count in range(MOST_WILDS - move_wild_count + 1):
            whole_cost = get_census_cost(compute_census(remainder + move_counts), wild_count + move_wild_count)
            max_saving = max(max_saving, whole_cost - get_census_cost(compute_census(remainder), wild_count))
    return max_saving


@pytest.mark.parametrize(
    ("kind", "first_width", "second_width"),
    [(SINGLE, 1, 0), (PAIR, 2, 0), (TRIPS, 3, 0), (FULL_HOUSE, 3, 2), (BOMB, 4, 0), (BOMB, 5, 0), (BOMB, 6, 0)],
)
def test_max_saving_bounds_cost_change(kind, first_width, second_width):
    """The move has the two lowest ranks, with wilds for any of its cards. The remainder has six ranks and jokers."""
    rank_counts = np.indices((5,) * 6 + (3, 3)).reshape(8, -1).T
    remainders = rank_counts @ [one(rank) for rank in (*range(6), SMALL_JOKER, BIG_JOKER)]
    for first_count, second_count in product(range(first_width + 1), range(second_width + 1)):
        wild_count = first_width + second_width - first_count - second_count
        if wild_count <= MOST_WILDS:
            move_counts = first_count * one(0) + second_count * one(1)
            assert compute_max_saving(remainders, move_counts, wild_count) <= get_max_saving(kind)
