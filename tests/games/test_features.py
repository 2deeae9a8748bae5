import zlib

import numpy as np
import pytest

from cardkit import bits
from cardkit.conduct import describe_partner
from cardkit.layouts import amount, flag, layout, option, put
from cardkit.styles import describe_styles
from cardkit.tables import Tables
from guandan_env.cards import DECK, Cards, copies, plus
from guandan_env.moves import LEAD, _shapes, legal_plays
from guandan_env.plays import FOUR_JOKERS, MOVE, beats, is_bomb, power
from guandan_env.threats import beaters, bombs_above


def test_fields_lie_side_by_side_and_never_spill():
    inner = layout(few=amount(3), which=option(2))
    word = layout(first=flag(), inner=inner, last=amount(2))
    assert put(word.first, True) | put(word.inner, put(inner.few, 2) | put(inner.which, 1)) == 0b1_011_10_00
    assert [put(inner.few, 9), put(inner.few, -1), put(inner.which, 2), put(word.inner, -1)] == [
        0b11100,
        0,
        0,
        0b1111100,
    ]
    with pytest.raises(OverflowError, match="65 bits"):
        layout(most=amount(64), more=flag())


def test_the_released_features_never_change(game):
    """The checksums are of version 1, along deals that the planner plays."""
    tables, checksum = Tables.dealt(game, game.draw(game.rules(), 60, np.random.default_rng(0))), 0
    while len(choices := tables.advance()):
        states, moves = choices.observe()
        events, _ = tables.events(choices.rows, np.maximum(0, choices.field("length") - 1).astype(int))
        extras = describe_styles(tables.state, choices.rows), describe_partner(tables.state, choices.rows)
        for words in (
            states[:, : game.features.earlier_words[0].state],
            moves[:, :3],
            choices.reveal(),
            events,
            *extras,
        ):
            checksum = zlib.crc32(words.tobytes(), checksum)
        choices.play(choices.best(choices.rated_by("planner")))
    assert checksum == {"guandan": 1105286692, "doudizhu": 988676846}[game.name]


def hand_of(faces):
    hand = Cards(0, 0)
    for face in faces.tolist():
        hand = plus(hand, copies(face, 1))
    return hand


def bombs_in(hand, level, top):
    """One for each kind, rank and size."""
    shapes = _shapes(*hand, level, top)
    bombs = {(kind, rank, bits.total(ranks)) for ranks, kind, rank, _ in shapes.tolist() if is_bomb(kind)}
    moves = [((0, 0), kind, rank, power(kind, rank, cards, level), cards, 0) for kind, rank, cards in sorted(bombs)]
    return [move for move in np.array(moves, MOVE) if beats(move.kind, move.power, top)]


def test_the_bombs_above_a_bomb_are_those_that_the_unseen_cards_could_play():
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(60):
        deck, level, cut = rng.permutation(DECK), int(rng.integers(13)), rng.integers(10, 80)
        unseen = hand_of(deck[:cut])
        for bomb in bombs_in(hand_of(deck[cut:]), level, LEAD):
            answers = {(int(play.kind), int(play.rank)) for play in bombs_in(unseen, level, bomb)}
            assert bombs_above(bomb, unseen, level) == len(answers)
            kinds |= {kind for kind, _ in answers}
    assert len(kinds) == 3


def test_nothing_is_above_the_four_jokers():
    (jokers,) = (play for play in legal_plays(hand_of(DECK[DECK >= 52]), 0) if play.kind == FOUR_JOKERS)
    unseen = hand_of(DECK[DECK < 52])
    assert (bombs_above(jokers, unseen, 0), beaters(jokers, unseen, 0)) == (0, 13)
