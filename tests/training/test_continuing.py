"""Runs that start from an agent, and which checkpoint is the best."""

import pytest

from cardkit.errors import InputError
from cluster.playing.results import Estimate
from cluster.storage.checkpoint import Counters, read_checkpoint, write_checkpoint
from cluster.training.config_resolution import resolve_run
from cluster.training.evaluator import compare_margins
from cluster.training.launch import train
from cluster.training.learning.learner import compute_learning_rate
from cluster.training.status import get_status


@pytest.fixture
def continue_from(tmp_path):
    def run(origin, name="next", **changes):
        overrides = {"game": "doudizhu", "start_from": str(origin.path), "deals": 10, "tables": 64, "fitness_games": 12}
        return train(overrides | {"threads": 1} | changes, tmp_path / name, serial=True)

    return run


def first_weights(run):
    return read_checkpoint(min(run.path.glob("state/*"))).group("agent")


def test_a_run_starts_from_another_agents_weights_and_shape(train_tiny, continue_from):
    origin = train_tiny(deals=300)
    run = continue_from(origin)
    assert (first_weights(run)["entry.weight"] == origin.best_agent().tensors["agent/entry.weight"]).all()
    assert [found["deals"] for found in get_status(continue_from(origin, deals=20))["fitness"]] == [0, 10, 20]
    with pytest.raises(InputError, match="another width"):
        continue_from(origin, "narrower", width=16)
    assert continue_from(origin, "wider", width=64).latest_state().about.shape.width == 64


@pytest.mark.parametrize("method", [{"update": "policy_gradient"}, {"critic": False}], ids=str)
def test_the_method_may_change_and_the_trunk_is_kept(train_tiny, continue_from, method):
    origin = train_tiny(deals=300)
    there = continue_from(origin, "there", **method)
    back = continue_from(train_tiny("other", deals=300, **method), "back", update="dmc", critic=True)
    for name in ("entry.weight", "layers.0.weight", "advantage.middle.weight"):
        assert (first_weights(there)[name] == origin.best_agent().group("agent")[name]).all()
    assert first_weights(back)["critic.middle.weight"].std() > 0.01 and get_status(back)["deals"] == 10


def test_a_run_that_gets_worse_keeps_its_starting_agent(trained, continue_from):
    origin = trained("doudizhu")
    run = continue_from(origin, learning_rate=0.3, average_over=1, deals=1500, fitness_games=600, batch=256, keep=1)
    first, last = run.journal.of_kind("fitness")
    assert first["deals"] == 0 and first["is_best"] and last["against"]["start"]["score"] < 0 and not last["is_best"]
    assert get_status(run)["best"] == str(run.agent_file(0))
    assert all((run.best_agent().tensors[name] == array).all() for name, array in origin.best_agent().tensors.items())


def test_a_practised_agent_warms_up_for_as_long_as_it_has_learned_even_at_second_hand(tmp_path):
    def planned(agent, **changes):
        return resolve_run({"game": "doudizhu", "start_from": str(agent)} | changes, tmp_path / "new")

    def rate(settings, choices):
        return compute_learning_rate(settings, 0, Counters(choices=choices, updates=1000))

    practised = planned("pretrained")
    assert rate(practised.run.settings, 10**7) < 2e-5 and rate(practised.run.settings, 2 * 10**9) == 0.003
    assert rate(planned("pretrained", learning_rate=0.002).run.settings, 10**7) == 0.002
    write_checkpoint(tmp_path / "heir", practised.start)
    assert planned(tmp_path / "heir").run.settings.warm_up == practised.run.settings.warm_up


def test_the_best_cannot_slide_down_by_steps_within_the_noise():
    incumbent = best = 0.0
    for strength in (0.03, 0.2, 0.21, 0.17, 0.13, 0.09, 0.05):
        is_best, is_proven = compare_margins(Estimate(strength - incumbent, 0.04), None, incumbent_is_start=False)
        best, incumbent = strength if is_best else best, strength if is_proven else incumbent
    assert (best, incumbent) == (0.21, 0.2)


def test_only_a_clear_win_displaces_a_starting_agent_and_a_loss_to_it_rules_out_the_best():
    slightly, clearly = Estimate(0.03, 0.04), Estimate(0.1, 0.04)
    assert compare_margins(slightly, slightly, incumbent_is_start=True) == (False, False)
    assert compare_margins(clearly, clearly, incumbent_is_start=True) == (True, True)
    assert compare_margins(clearly, Estimate(-0.01, 0.04), incumbent_is_start=False) == (False, False)
