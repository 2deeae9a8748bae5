from collections import Counter
from itertools import count

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.game import PLAYING
from cardkit.tables import Tables
from cardkit.worlds import draw_worlds
from cluster import load_agent
from cluster.agents import search
from cluster.agents.reader import read_table


def deals(game, size):
    return Tables.dealt(game, game.draw(game.rules(), size, np.random.default_rng(1)))


def test_worlds_fit_what_has_been_seen(game):
    tables, rng, bot = deals(game, 3), np.random.default_rng(0), load_agent(game.name, "planner")
    while len(choices := tables.advance()):
        for row in choices.rows[choices.field("phase") == PLAYING]:
            table, imagined = tables.state[row], tables.state[[row]][0]
            imagined.hands = draw_worlds(game, table, 1, rng)[0]
            real, guessed = (
                [game.notation.hand_of(each, seat) for seat in range(game.seats)] for each in (table, imagined)
            )
            assert guessed[table.turn] == real[table.turn] and list(map(len, guessed)) == list(map(len, real))
            assert sum(map(Counter, guessed), Counter()) == sum(map(Counter, real), Counter())
            shown = tables.state[[row]][0]
            shown.hands = table.shown if game.match else table.shown * (np.arange(game.seats) == table.landlord)
            assert all(
                Counter(game.notation.hand_of(shown, seat)) <= Counter(guessed[seat]) for seat in range(game.seats)
            )
        choices.play(bot.choose(choices))


def test_a_tilt_moves_cards_and_no_tilt_is_fair():
    from doudizhu_env.game import GAME

    table = Tables.dealt(GAME, GAME.draw(GAME.rules("cardplay"), 1, np.random.default_rng(0))).state[0]
    rank = next(rank for rank in range(13) if not table.hands[0] >> 4 * rank & 15)
    tilted = np.ones((15, 3))
    tilted[rank, 1] = 1.2
    held = [
        (draw_worlds(GAME, table, 20_000, np.random.default_rng(0), weights)[:, 1] >> 4 * rank & 15).mean()
        for weights in (None, tilted)
    ]
    assert abs(held[0] - 2) < 0.03 and 2.1 < held[1] < 2.25


def late_choices(game, size):
    tables, agent = deals(game, size), load_agent(game.name, "pretrained")
    while (choices := tables.advance()).field("left").sum(axis=1).mean() > 34:
        choices.play(agent.choose(choices))
    return choices.where(choices.field("phase") == PLAYING)


def test_the_reader_draws_possible_worlds_that_are_nearer_the_truth_than_a_shuffle(game):
    def errors(table, worlds):
        imagined, found = Tables.copying(game, [table], len(worlds)).state, []
        imagined["hands"] = worlds
        for world in imagined:
            real, guessed = (
                [Counter(card[-1] for card in game.notation.hand_of(each, seat)) for seat in range(game.seats)]
                for each in (table, world)
            )
            assert sum(guessed, Counter()) == sum(real, Counter()) and guessed[table.turn] == real[table.turn]
            assert [hand.total() for hand in guessed] == table.left.tolist()
            found.append(sum((ours - theirs).total() for ours, theirs in zip(real, guessed, strict=True)))
        return np.mean(found)

    choices, rng, read, blind = late_choices(game, 40), np.random.default_rng(0), 0, 0
    for table, state in zip(choices.tables.state[choices.rows], choices.observe()[0], strict=True):
        worlds, drawn = read_table(game, table, state, 8, rng)
        read += errors(table, worlds[drawn])
        blind += errors(table, draw_worlds(game, table, 8, rng))
    assert read < 0.95 * blind


def test_search_changes_moves_repeats_for_a_seed_and_sees_no_hidden_hand(game, with_other_hidden_hands):
    choices = late_choices(game, 40)
    twin = with_other_hidden_hands(choices.tables).advance()
    twin = twin.where(twin.field("phase") == PLAYING)
    ours, theirs, other_seed = (
        load_agent(game.name, "pretrained:playouts=40", seed).assess(each)
        for seed, each in ((0, choices), (0, twin), (1, choices))
    )
    np.testing.assert_array_equal(ours.preference, theirs.preference)
    searched = np.add.reduceat(ours.workings["simulations"], choices.offsets[:-1]) > 0
    differs = choices.best(ours.preference) != load_agent(game.name, "pretrained").choose(choices)
    assert differs.any() and not differs[~searched].any()
    assert any(
        (ours.preference != other_seed.preference)
        | (ours.workings["simulations"] != other_seed.workings["simulations"])
    )


def test_search_keeps_to_its_time(game, monkeypatch):
    ticks = count()
    monkeypatch.setattr(search, "perf_counter", lambda: next(ticks) / 1000)  # each look at the clock takes 1 ms
    choices, agent, spent = late_choices(game, 8), load_agent(game.name, "pretrained:score:search=6"), []
    for index in range(len(choices)):
        one, began = choices.where(np.arange(len(choices)) == index), next(ticks)
        agent.choose(one)
        spent.append(next(ticks) - began)
    assert 6 <= max(spent) <= 11  # it looks at the clock a few times outside its playouts


@pytest.mark.parametrize("name", ["pretrained:search:skill=2", "pretrained:playouts=0", "pretrained:win:score"])
def test_options_that_make_no_sense_are_refused(name):
    with pytest.raises(InputError, match="takes"):
        load_agent("doudizhu", name)
