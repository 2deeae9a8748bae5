import ipaddress
import os
from pathlib import Path
from unittest import mock

import psutil
import pytest

from cluster.runtime.connection import quiet_environment
from cluster.runtime.programs import wait_until
from cluster.storage.run import Run
from cluster.training.status import get_status
from experiments.faults.checks import QUICK, check_mirror
from experiments.processes import Trainer

# Loaded by every Python process of the run: notes its start, and notes and stops any call beyond loopback.
GUARD = """
import os, sys

def note(text):
    with open(os.environ["GUARD_LOG"], "a") as log:
        log.write(text + "\\n")

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        target = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(target, tuple) and target[0] not in (None, "127.0.0.1", "localhost", "::1"):
            note(f"called {target} from {sys.argv}")
            raise ConnectionRefusedError(target)

note("started")
sys.addaudithook(guard)
"""


def niceness(process):
    """That of its busiest thread, since each has its own on Linux."""
    return psutil.Process(max(process.threads(), key=lambda thread: thread.user_time).id).nice()


def test_the_private_home_is_what_stops_ray_asking_the_clouds(tmp_path):
    from ray._common.usage import usage_lib

    with mock.patch.object(usage_lib, "get_cloud_from_metadata_requests") as ask:
        usage_lib.get_cluster_config_to_report(str(tmp_path / "ray_bootstrap_config.yaml"))
        assert ask.call_count == 1
        with mock.patch.dict(os.environ, quiet_environment(tmp_path)):
            usage_lib.get_cluster_config_to_report(str(Path("~/ray_bootstrap_config.yaml").expanduser()))
        assert ask.call_count == 1


@pytest.mark.services
def test_a_run_on_real_ray_and_mlflow_learns_and_keeps_to_this_machine(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("RAY_", "MLFLOW_"))]:
        monkeypatch.delenv(name)  # the product has to make itself quiet
    monkeypatch.setattr("cluster.runtime.programs.QUIET", {})
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    (home := tmp_path / "home").mkdir()
    env = {"PYTHONPATH": str(tmp_path), "GUARD_LOG": str(tmp_path / "guard"), "HOME": str(home)}
    settings = QUICK | {"rules": "cardplay", "learning_rate": 0.01, "fitness_growth": 4, "fitness_games": 300}
    with Trainer(tmp_path / "run", "--deals", 10_000, env=env, **settings) as trainer:
        trainer.wait_for_deals(1)
        addresses = trainer.addresses()
        (learner,) = trainer.actors("Learner")
        assert niceness(learner) <= os.nice(0) and max(map(niceness, trainer.actors("Rollout"))) >= 12
        assert trainer.finish() == 0 and "Warning" not in trainer.output
        wait_until(lambda: not trainer.family(), "every process to end", 30)
    assert addresses and all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses)
    noted = (tmp_path / "guard").read_text().splitlines()
    assert len(noted) > 6 and set(noted) == {"started"}
    assert not any("ray" in path.name for path in home.iterdir())
    found = get_status(Run.open(trainer.run_dir))
    assert found["fitness"][-1]["win_rate"] > 0.5  # against greedy; untrained, it wins a fifth
    assert found["deals"] == found["fitness"][-1]["deals"] == 10_000 and check_mirror(trainer.run_dir)["models"] >= 2
