"""The Python API, opponents, exploit and sweep."""

import json
import re
import shutil
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import cluster
from cardkit.errors import InputError
from cluster.config.plugins import ALLOWED
from cluster.runtime.programs import SHANGYOU, Program
from cluster.storage.location import local_uri
from cluster.storage.records import read_deals
from cluster.storage.run import Run
from cluster.training.distributed.gpu_discovery import GpuDiscovery, GpuNode
from cluster.training.sweep import _plan_concurrency, parse_variants
from cluster.training.tracking import registry
from scripts import document_features

ROOT = Path(__file__).parents[2]
METHOD, NETWORK, AGENT = (f"python:experiments.plugins:{name}" for name in ("Boltzmann", "Gated", "Hasty"))
SMALL = [f"--set={each}" for each in ("width=32", "move_width=16", "tables=64", "batch=256", "fitness_games=12")]


@pytest.fixture(autouse=True)
def no_plugin_is_allowed(monkeypatch):
    monkeypatch.setenv(ALLOWED, "")


def test_the_examples_of_the_python_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = "".join((ROOT / "docs" / name).read_text() for name in ("python.md", "plugins.md")), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, names)
    assert names["ended_deals"] > 1000 and names["figures"]["win_rate"] > 0.5 and names["run"]["deals"] == 500
    monkeypatch.setitem(sys.modules, "examples", SimpleNamespace(**names))
    plugins = {"network": "python:examples:Linear", "update": "python:examples:Huber", "critic": False}
    assert (
        cluster.train("doudizhu", "own", serial=True, deals=50, tables=32, fitness_games=12, **plugins)["deals"] == 50
    )
    assert all(f"`{name}" in page and getattr(cluster, name) for name in cluster.__all__)


def test_the_features_page_is_that_of_the_layouts():
    assert (ROOT / "docs/features.md").read_text() == document_features.page()
    first, last = map(int, re.findall(r"`mine` (\d+)–(\d+)", document_features.page())[1])
    states, _ = cluster.Environment("doudizhu", 1, "cardplay").choices.observe()
    assert cluster.unpack(states)[0, first : last + 1].all()  # twenty cards fill the amount


def test_a_pick_from_another_table_is_refused():
    environment = cluster.Environment("doudizhu", 3)
    with pytest.raises(InputError, match="from offsets"):
        environment.step(np.zeros(3, int))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("python:nowhere:A", "cannot import"),
        ("python:os:nothing", "has no"),
        ("python:os:sep", "not an agent"),
        ("python:a/b.py", "MODULE:NAME"),
    ],
)
def test_a_plugin_at_fault_gets_its_cause(shangyou, name, cause):
    ended = shangyou("eval", "doudizhu", name, "greedy")
    assert ended.status == 2 and cause in ended.err


def test_each_opponent_takes_its_share_and_its_seats(train_tiny):
    opponents = "0.25 planner, 0.25 partner greedy, 0.25 past"
    run = train_tiny(game="guandan", deals=1200, tables=128, record_share=1, fitness_every=100, opponents=opponents)
    lineups = Counter()
    for deal in (deal for path in run.path.glob("records/*") for deal in read_deals(path)):
        others = {seat: name.partition("@")[0] for seat, name in enumerate(deal["players"]) if "self-play" not in name}
        assert len({seat % 2 for seat in others}) <= 1
        lineups[tuple(others.values())] += 1
    assert lineups.keys() == {(), ("planner", "planner"), ("greedy",), ("past", "past")}
    assert all(0.15 < lineups[others] / lineups.total() < 0.35 for others in lineups)


@pytest.mark.parametrize("opponents", ["planner", "0.7 past, 0.7 planner", "0.5 nobody"])
def test_opponents_at_fault_are_refused_before_anything_is_written(train_tiny, tmp_path, opponents):
    with pytest.raises(InputError, match=r"SHARE|more than 1|nobody"):
        train_tiny(opponents=opponents, deals=10)
    assert not (tmp_path / "run").exists()


def test_a_stored_run_with_a_bot_share_resumes(tmp_path):
    path = Path(shutil.copytree(ROOT / "tests/data/run-1-doudizhu", tmp_path / "run"))
    stored = json.loads((path / "run.json").read_text())
    (path / "run.json").write_text(json.dumps(stored | {"settings": stored["settings"] | {"bot_share": 0.25}}))
    assert cluster.train("doudizhu", path, serial=True, deals=400)["deals"] == 400
    assert Run.open(path).settings.opponents == "0.25 anyone styled"


def test_a_best_response_learns_to_beat_a_frozen_bot(shangyou, tmp_path):
    options = "--rules=cardplay", "--deals=8000", "--serial", f"--run-dir={tmp_path}", "--test-deals=300", "--json"
    sizes = "--set=tables=256", "--set=fitness_every=1000", "--set=fitness_games=100", "--set=learning_rate=0.01"
    found = json.loads(shangyou("exploit", "doudizhu", "greedy", *options, *SMALL, *sizes).out)
    assert found["score"] > 2 * found["score_se"] > 0 and found["win_rate"] > 0.5 and len(found["curve"]) > 2
    assert Path(found["plot"]).stat().st_size


@pytest.mark.services
@pytest.mark.xdist_group("tracking")  # groups start first, and this would be left running alone at the end
def test_a_sweep_on_ray_runs_plugins_and_past_agents_in_an_experiment_of_its_own(tmp_path):
    own = f"--vary=update={METHOD}", f"--set=network={NETWORK}", f"--set=opponents=0.3 past, 0.2 {AGENT}"
    options = "--seeds=1", "--deals=3000", "--set=fitness_every=100", "--test-deals=5", f"--run-dir={tmp_path / 'own'}"
    with Program(tmp_path / "log", *SHANGYOU, "sweep", "doudizhu", *own, *options, *SMALL, cwd=ROOT) as sweep:
        assert sweep.finish() == 0 and METHOD in sweep.output
    client = registry.create_client(local_uri(tmp_path / "own"))
    (logged,) = client.search_runs([client.get_experiment_by_name("own").experiment_id])
    assert logged.data.metrics["fitness/score"] < 0 and "fleet/replaced" not in logged.data.metrics


@pytest.mark.parametrize(("overrides", "concurrency", "learners"), [({}, 8, 1), ({"learners": "3"}, 2, 3)])
def test_sweep_divides_gpus_among_runs(monkeypatch, overrides, concurrency, learners):
    nodes = {"first": GpuNode(4, 32, 2**30), "second": GpuNode(4, 32, 2**30)}
    monkeypatch.setattr("cluster.training.sweep.connected", lambda *_: nullcontext())
    monkeypatch.setattr("cluster.training.sweep.memory_here", lambda: 2**40)
    monkeypatch.setattr("ray.get_runtime_context", mock.Mock())
    monkeypatch.setattr(GpuDiscovery, "list_gpu_nodes", lambda *_: nodes)
    with _plan_concurrency(False, "auto", overrides) as (actual, _, sizes):
        assert (actual, sizes) == (concurrency, {"learners": learners})


def test_the_variants_of_a_sweep():
    varied = ["width=16, 32", 'rules=cardplay,"app,cap=8"']
    assert len(parse_variants(varied, one_at_a_time=False)) == 4
    assert [[*variant.values()] for variant in parse_variants(varied, one_at_a_time=True)] == [
        ["16", "cardplay"],
        ["32", "cardplay"],
        ["16", "app,cap=8"],
    ]
    for wrong in ("width", "width=1,1", "width=1,,2", "seed=1,2"):
        with pytest.raises(InputError):
            parse_variants([wrong], one_at_a_time=False)


def test_a_sweep_compares_its_runs_and_resumes(shangyou, tmp_path):
    sweep = "sweep", "doudizhu", "--serial", "--deals=100", f"--run-dir={tmp_path}", "--opponent=greedy", *SMALL
    assert "learning_rate" in shangyou(*sweep, "--vary=learning_rate=0.01,fast").err and not any(tmp_path.iterdir())
    sweep += "--vary=learning_rate=0.01", "--test-deals=20", "--json"
    (alone,) = json.loads(shangyou(*sweep, "--seeds=1").out)["rows"]
    (row,) = json.loads(shangyou(*sweep, "--seeds=2").out)["rows"]
    assert row["settings"] == {"learning_rate": "0.01"} and (tmp_path / "curves.png").exists()
    assert abs(row["score"] - alone["score"]) == pytest.approx(row["score_se"])  # of two seeds, half their gap
    assert [(run.launches(), run.settings.seed) for run in (Run.open(Path(path)) for path in row["runs"])] == [
        (1, 0),
        (1, 1),
    ]
    assert [run["deals"] for run in json.loads(shangyou("status", *tmp_path.iterdir(), "--json").out)] == [100, 100]
    assert len(shangyou("status", *row["runs"]).out.splitlines()) == 3
