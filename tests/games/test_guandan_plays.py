import random
from collections import Counter
from functools import cache

import pytest

from cardkit.errors import InputError
from cardkit.game import Play
from cardkit.plans import leads_needed
from cardkit.tables import Tables
from guandan_env.cards import store
from guandan_env.game import GAME
from guandan_env.plan import plan_hand
from guandan_env.positions import blank_table
from guandan_env.referee import read_play
from guandan_env.spelling import read_cards, read_level
from tests.games import guandan_reference as reference

DECK = [*(suit + rank for suit in "SHCD" for rank in reference.RANKS), "SB", "HR"] * 2


def plays(hand, level="2", beat=None):
    listed = [
        (kind, rank, tuple(sorted(cards.split())))
        for kind, rank, cards in GAME.notation.list_plays(hand, beat, level, GAME.rules())
    ]
    assert len(listed) == len(set(listed))
    return set(listed)


def table_with(hand, level="2", beat=None):
    tables = Tables.holding(GAME, blank_table(GAME.rules(), read_level(level)))
    store(tables.state[0].hands[0], read_cards(hand))
    if beat:
        tables.state[0].top = read_play(beat, read_level(level))
    return tables


def candidates(hand, level="2", beat=None):
    spelled = map(GAME.notation.spell, table_with(hand, level, beat).advance(skip_forced=False).moves)
    return [(kind, rank, tuple(sorted(cards.split()))) for kind, rank, cards in spelled if kind != "Pass"]


def dense_hand(rng, size):
    """Few ranks and few suits, often with wilds: hands where the rare plays turn up."""
    level, start, suits = rng.choice(reference.RANKS), rng.randrange(10), rng.choice(["SHCD", "SH", "H", "C"])
    ranks = reference.RUN[start : start + rng.choice([1, 2, 3, 5, 6])] + rng.choice(["", "", "BR"])
    pool = [card for card in DECK if card[1] in ranks and (card[0] in suits or card[1] in "BR") and card != "H" + level]
    wilds = ["H" + level] * rng.choice([0, 0, 1, 1, 2])
    return (rng.sample(pool, min(len(pool), size - len(wilds))) + wilds) or ["S3"], level


def as_claim(play):
    return Play(play[0], play[1], " ".join(play[2]))


def test_the_full_list_and_the_referee_match_a_brute_force():
    rng, tops, kinds = random.Random(1), {}, set()
    for _ in range(150):
        hand, level = dense_hand(rng, 8)
        leads = reference.leads(hand, level)
        assert plays(" ".join(hand), level) == leads
        kinds |= {kind for kind, _, _ in leads}
        seen = tops.setdefault(level, [])
        seen += {play[0]: play for play in sorted(leads)}.values()
        for top in rng.sample(seen, min(6, len(seen))):
            follows = {play for play in leads if reference.beats(play, top, level)}
            assert plays(" ".join(hand), level, as_claim(top)) == follows
            table = table_with(" ".join(hand), level, as_claim(top)).state[0]
            for play in rng.sample(sorted(leads), min(5, len(leads))):
                if play in follows:
                    assert GAME.notation.spell(GAME.notation.referee(table, as_claim(play)))[:2] == play[:2]
                else:
                    with pytest.raises(InputError, match="does not beat"):
                        GAME.notation.referee(table, as_claim(play))
    assert len(kinds) == 10


def test_the_full_list_matches_the_conformance_vectors(conformance_lines):
    for case in conformance_lines("guandan-moves.jsonl.gz"):
        found = plays(case["hand"], case["level"], case["beat"] and Play(**case["beat"]))
        assert {" ".join(cards) for _, _, cards in found} == set(case["card_sets"]), case


def test_candidates_are_legal_and_cover_every_type_and_rank_with_the_fewest_wilds():
    rng = random.Random(2)
    for trial in range(300):
        hand, level = dense_hand(rng, 10) if trial % 3 else (rng.sample(DECK, 27), rng.choice(reference.RANKS))
        legal, offered = plays(" ".join(hand), level), candidates(" ".join(hand), level)
        assert len(offered) == len(set(offered)) and set(offered) <= legal

        def fewest_wilds(some, wild="H" + level):
            ordered = sorted(some, key=lambda play: -play[2].count(wild))
            return {(kind, rank, len(cards)): cards.count(wild) for kind, rank, cards in ordered}

        assert fewest_wilds(offered) == fewest_wilds(legal)


def test_a_candidate_spends_a_spare_wild_to_go_out():
    assert ("Bomb", "9", ("C9", "D9", "H2", "H9", "S9")) in candidates("S9 H9 C9 D9 H2")


def test_candidates_spare_straight_flushes():
    assert ("Single", "5", ("D5",)) in candidates("S3 S4 S5 S6 S7 D5")
    assert ("Single", "5", ("S5",)) in candidates("D3 D4 D5 D6 D7 S5")


@pytest.mark.parametrize(
    ("stronger", "weaker", "level"),
    [
        ("SB SB HR HR", "S9 S9 H9 H9 C9 C9 D9 D9 H2 H2", "2"),
        ("S3 S3 H3 H3 C3 C3 D3 D3 H2 H2", "SA SA HA HA CA CA DA DA H2", "2"),
        ("S3 S3 H3 H3 C3 C3", "ST SJ SQ SK SA", "2"),
        ("SA S2 S3 S4 S5", "S9 S9 H9 C9 D9", "9"),
        ("S2 H3 S4 S5 S6", "SA H2 S3 S4 S5", "9"),
        ("S4 H5 S6 S7 S8", "S3 H4 S5 S6 S7", "3"),
        ("S2 H2 S3 H3 S4 H4", "SA HA S2 H2 S3 H3", "9"),
        ("S2 H2 C2 S3 H3 C3", "SA HA CA S2 H2 C2", "9"),
        ("S4 H4 C4 SB SB", "S3 H3 C3 HR HR", "9"),
        ("S5", "SA", "5"),
        ("SB", "H5", "5"),
    ],
)
def test_what_beats_what(stronger, weaker, level):
    assert any(len(cards) == len(stronger.split()) for _, _, cards in plays(stronger, level, weaker))
    assert not any(len(cards) == len(weaker.split()) for _, _, cards in plays(weaker, level, stronger))


def test_equal_never_beats():
    assert not plays("S3 S4 S5 S6 S7", "9", "D3 D4 D5 D6 D7")
    assert not plays("H5", "5", "S5")


@pytest.mark.parametrize("cards", ["SB HR", "SB H2", "SK HA S2 S3 S4", "SJ SQ HK SA SB", "S3 H3 S4 H4", "SB SB H2"])
def test_what_is_no_play(cards):
    with pytest.raises(InputError, match="is not a play"):
        plays("S3", "2", cards)


def test_no_cap_drops_moves():
    hand = " ".join(suit + rank for rank in "345678" for suit in "SHCD") + " S9 H2 H2"
    assert len(plays(hand)) > 4600
    assert ("Bomb", "8", ("C8", "D8", "H2", "H2", "H8", "S8")) in candidates(hand)


def test_the_plan_needs_as_few_leads_as_any_split():
    rng = random.Random(3)
    for _ in range(60):
        level = rng.choice(reference.RANKS)
        pool = [card for card in DECK if card[1] in "345678" and card[0] in "SHC" and card != "H" + level]
        hand = tuple(sorted(rng.sample(pool, 10) + ["H" + level] * rng.choice([0, 0, 1])))

        @cache
        def best(cards, level=level):
            if not cards:
                return 0
            return min(
                (-1 if kind in ("Bomb", "StraightFlush") else 1)
                + best(tuple((Counter(cards) - Counter(used)).elements()))
                for kind, _, used in plays(" ".join(cards), level)
                if cards[0] in used
            )

        assert leads_needed(plan_hand(read_cards(" ".join(hand)), read_level(level))) == best(hand), (hand, level)
