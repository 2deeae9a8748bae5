"""Several learners on CPUs, with real gloo, and real Ray where the test is marked `services`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cluster.runtime.programs import Program
from cluster.storage.run import Run
from experiments.faults import learners
from experiments.processes import Trainer

ROOT = Path(__file__).parents[2]


@pytest.mark.services
def test_two_learners_match_one_learner(tmp_path):
    with Program(tmp_path / "log", sys.executable, Path(__file__).with_name("replica_probe.py"), tmp_path) as probe:
        assert probe.finish() == 0
    result = json.loads(next(line for line in probe.output.splitlines() if line.startswith("{")))
    parallel_error, half_batch_error = result["update_errors"]
    assert parallel_error < 0.01 and half_batch_error > 0.3
    first, second, single = result["counters"]
    assert result["differing_tensors"] == [] and first == second
    assert (first["updates"], first["choices"]) == (single["updates"], single["choices"]) == (1000, 480_000)
    assert result["against_greedy"] > 0.6 and result["against_single"] > 0.46


def test_serial_run_resumes_with_any_learner_count(game, train_tiny):
    for deals, learner_count in ((200, 2), (300, 1)):
        run = train_tiny(game=game.name, deals=deals, learners=learner_count, record_share=1, tables=32, batch=256)
        state = run.latest_state()
        assert state.about.counters.deals == deals
        assert {int(step) for step in state.group("adam_step").values()} == {state.about.counters.updates}
    assert learners.check_no_deal_counts_twice(run.path) >= 300


def test_serial_run_reports_dead_learner(tmp_path):
    with Trainer(tmp_path / "run", "--serial", learners=2, **learners.SETTINGS) as trainer:
        trainer.wait_for_deals(1)
        (child,) = (process for process in trainer.family() if process.pid != trainer.process.pid)
        child.kill()
        assert trainer.finish() == 1 and "Traceback" not in trainer.output
    assert "a learner's process ended with code -9" in trainer.output and Run.open(trainer.run_dir).latest_state()


@pytest.mark.services
@pytest.mark.xdist_group("ranks")  # groups start first, and this one mostly waits
def test_group_recovers_from_kill_and_hang_of_each_rank(tmp_path):
    assert learners.kill_and_hang_each_rank(tmp_path)["distinct deals checked"] > 20


@pytest.mark.services
@pytest.mark.xdist_group("gpus")
def test_group_follows_gpus_and_shares_with_second_run(tmp_path):
    assert learners.add_share_and_remove_gpus(tmp_path)["distinct deals checked"] > 150


@pytest.mark.services
def test_job_trains_on_two_hosts(tmp_path):
    isolate = "unshare", "--map-root-user", "--net"
    if not shutil.which("ip") or not shutil.which("unshare") or subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("needs iproute2 and network namespaces")
    command = *isolate, sys.executable, "-m", "experiments.hosts", "--learners=2", "--seconds=0", "--no-mlflow"
    with Program(tmp_path / "log", *command, cwd=ROOT) as hosts:
        assert hosts.finish() == 0
    assert json.loads(hosts.output)["learners by host"] == [1, 1]
