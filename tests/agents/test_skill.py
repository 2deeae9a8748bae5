import numpy as np

from cardkit.game import PASS, TIER
from cardkit.tables import Tables
from cluster import load_agent
from cluster.playing.duel import duel


def test_a_beginner_errs_but_neither_bombs_its_partner_nor_passes_on_going_out(game, with_other_hidden_hands):
    beginner, master = (load_agent(game.name, f"pretrained:skill={skill}") for skill in (1, 5))
    tables, errors = Tables.dealt(game, game.draw(game.rules(), 100, np.random.default_rng(0))), []
    while len(choices := tables.advance()):
        picks, best, state = beginner.choose(choices), master.choose(choices), tables.state[choices.rows]
        if len(errors) < 5:
            assert (beginner.choose(with_other_hidden_hands(tables).advance()) == picks).all()
        made, rows, top = choices.moves[picks], np.arange(len(choices)), state["top"]
        is_over_partner = (top["kind"] != PASS) & (
            state["teams"][rows, top["seat"]] == state["teams"][rows, state["turn"]]
        )
        held = state["left"][rows, state["turn"]]
        goes_out = made["card_count"] == held
        assert (goes_out == (np.maximum.reduceat(choices.moves["card_count"], choices.offsets[:-1]) == held)).all()
        assert not (is_over_partner & (made["power"] >= TIER) & ~goes_out).any()
        errors.append(picks != best)
        choices.play(picks)
    assert 0.2 < np.concatenate(errors).mean() < 0.7


def test_a_higher_skill_beats_a_lower(game):
    agents = (load_agent(game.name, f"pretrained:skill={skill}") for skill in (4, 2))
    assert duel(game, game.rules("cardplay"), *agents, 150, 0).win_rate.clearly_above(0.55)
