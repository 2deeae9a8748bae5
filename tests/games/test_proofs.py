"""The prover and the solver, against brute force on small endgames."""

from functools import cache

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.game import OVER, PASS, PLAYING
from cardkit.solver import Solver
from cardkit.tables import Tables
from cardkit.worlds import draw_worlds
from cluster.games import load_game


@cache
def endgames(name, most_cards, rules=None):
    """Late turns of half-random play."""
    game, rng, found = load_game(name), np.random.default_rng(0), []
    tables = Tables.dealt(game, game.draw(game.rules(rules), 600, rng))
    while len(choices := tables.advance()):
        is_late = (choices.field("phase") == PLAYING) & (choices.field("left").sum(axis=1) <= most_cards)
        found += list(tables.state[choices.rows[is_late]])
        choices.play(
            np.where(rng.random(len(choices)) < 0.5, choices.any(rng), choices.best(choices.rated_by("greedy")))
        )
    return [found[place] for place in rng.permutation(len(found))]


def options(game, table):
    return Tables.copying(game, [table]).advance(skip_forced=False)


def after(game, table, move):
    tables = Tables.copying(game, [table])
    tables.play(tables.rows, np.array([move]))
    return tables.state[0]


def minimax(game, table, seat, known):
    if table.phase == OVER:
        return table.scores[seat]
    made = table.history[: table.length]
    key = (
        table.hands.tobytes(),
        table.top.tobytes(),
        table.turn,
        table.stake,
        made[made["card_count"] > 0]["seat"].tobytes(),
    )
    if key not in known:
        best = max if table.teams[table.turn] == table.teams[seat] else min
        known[key] = best(minimax(game, after(game, table, move), seat, known) for move in options(game, table).moves)
    return known[key]


def worlds_of(game, table):
    worlds = draw_worlds(game, table, 200, np.random.default_rng(0))
    tables = Tables.copying(game, [table], len(worlds := np.unique(worlds, axis=0)))
    tables.state["hands"] = worlds
    return tables


def test_the_solver_agrees_with_minimax_and_its_line_earns_the_score(game):
    scores = set()
    for table in endgames(game.name, 8)[:25]:
        solver, known = Solver(game, int(table.turn), 100_000), {}
        for move in options(game, table).moves:
            score, end = solver.score_after(table, move), after(game, table, move)
            assert score == minimax(game, end, table.turn, known)
            for reply in solver.line_after(table, move):
                end = after(game, end, game.notation.referee(end, game.notation.spell(reply)))
            assert end.phase == OVER and end.scores[table.turn] == score
            scores.add(score)
    assert min(scores) < 0 < max(scores) and len(scores) > 3


def test_the_solver_gives_up_at_its_limit(game):
    tables = Tables.dealt(game, game.draw(game.rules("cardplay"), 1, np.random.default_rng(0)))
    with pytest.raises(InputError, match="over 500 positions"):
        Solver(game, 0, 500).score_after(tables.state[0], tables.advance().moves[0])


@pytest.mark.parametrize(
    ("name", "rules"), [("guandan", "official"), ("doudizhu", "standard"), ("doudizhu", "app,cap=8")]
)
def test_a_proved_score_is_reached_in_every_world_against_the_best_defence(name, rules):
    game, kinds = load_game(name), set()
    for table in endgames(name, 10, rules)[:250]:
        choices = options(game, table)
        for move, (least, most, is_proved) in zip(choices.moves, choices.bounds.tolist(), strict=True):
            for world in worlds_of(game, table).state[: 20 if is_proved else 1]:
                score = Solver(game, int(table.turn), 100_000).score_after(world, move)
                assert least <= score and (is_proved or score <= most)
            if is_proved:
                kinds.add("pass" if move.kind == PASS else move.card_count == table.left[table.turn])
    assert kinds >= {True, False}


def has_line(game, worlds, move):
    """By trying every world: whether the move goes out, or no rival can answer it and a line follows."""
    me = int(worlds.state["turn"][0])
    worlds = Tables.copying(game, worlds.state)
    worlds.play(worlds.rows, np.array([move]).repeat(len(worlds.rows)))
    table = worlds.state[0]
    if not table.left[me]:
        return True
    while table.turn != me:
        choices = worlds.advance(skip_forced=False)
        if table.teams[table.turn] != table.teams[me] and choices.counts.max() > 1:
            return False
        choices.play(choices.offsets[:-1])
    return any(has_line(game, worlds, lead) for lead in options(game, table).moves)


def test_every_line_that_no_world_can_beat_is_found(game):
    lines = 0
    for table in endgames(game.name, 9)[:120]:
        choices, worlds = options(game, table), worlds_of(game, table)
        for move, bounds in zip(choices.moves, choices.bounds, strict=True):
            if move.kind != PASS and len(worlds.rows) <= 30 and has_line(game, worlds, move):  # 200 draws find all 30
                lines += 1
                gains_nothing = game.match and table.out and bounds["least"] == -3  # the rivals are passing A
                assert bounds["is_proved"] or gains_nothing, game.notation.render(table, range(game.seats))
    assert lines > 20


def test_a_proof_reads_no_hidden_hand(game, with_other_hidden_hands):
    tables = Tables.copying(game, endgames(game.name, 20)[:500])
    ours, theirs = (each.advance(skip_forced=False).bounds for each in (tables, with_other_hidden_hands(tables)))
    assert (ours == theirs).all() and ours["is_proved"].any()
