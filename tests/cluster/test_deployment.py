"""The compose file's services as plain processes, with the image's environment, and jobs submitted to them.

Set SHANGYOU_TEST_POSTGRES to a database's URI to put MLflow on PostgreSQL instead of SQLite.
"""

import os
import re
import secrets
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from cluster.storage.run import Run
from cluster.training.tracking.registry import create_client
from experiments.faults.checks import QUICK, check_mirror, outcome_of
from experiments.processes import Program, answers, deals_saved, free_port, has_only_loopback
from tests.cluster.test_manifests import COMPOSE, DOCKER, RAY_JOB, values_of

pytestmark = [
    pytest.mark.skipif(
        not has_only_loopback(),
        reason="these services listen on every interface, so they need only loopback (docs/developing.md)",
    ),
    pytest.mark.services,
    pytest.mark.xdist_group("deployment"),
]
SMALL = [f"--set={key}={value}" for key, value in QUICK.items()]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    data, home = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("home")
    dockerfile = (DOCKER / "Dockerfile").read_text().replace("\\\n", "")
    image = dict(pair.split("=", 1) for pair in shlex.split(re.search(r"^ENV (.*)", dockerfile, re.M)[1]))
    del image["NUMBA_CACHE_DIR"], image["RAY_JOB_STOP_WAIT_TIME_S"]  # so a job has Ray's own three seconds to stop
    image |= {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    image |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    with Program(
        data / "quiet.log", "sh", "-c", re.search(r"^RUN (echo .*?) &&", dockerfile, re.M)[1], env=image
    ) as step:
        assert step.finish() == 0 and (home / "ray_bootstrap_config.yaml").exists()
    dotenv = {"RAY_AUTH_TOKEN": secrets.token_hex(16), "POSTGRES_PASSWORD": os.environ.get("PGPASSWORD", "unused")}
    dotenv |= {"GAME": "doudizhu", "MINUTES": "0.1"}
    ports = {port: str(free_port()) for port in ("5000", "6379", "8265")}
    database = os.environ.get("SHANGYOU_TEST_POSTGRES", f"sqlite:///{data}/mlflow.db")

    def localised(text):
        text = re.sub(r"\$\{(\w+):[-?](.*?)\}", lambda match: dotenv.get(match[1], match[2]), text)
        text = re.sub(r"\b(mlflow|head):(?=\d)", "127.0.0.1:", text).replace("=/data", f"={data}")
        text = re.sub(rf"(?<=[:=])({'|'.join(ports)})$", lambda match: ports[match[1]], text)
        return re.sub(r"postgresql.*", database, text)

    def start(service, command=None, **env):
        spec = COMPOSE["services"][service]
        env = image | {name: localised(value) for name, value in spec["environment"].items()} | env
        log = data / f"{service}-{secrets.token_hex(4)}.log"
        return Program(log, *map(localised, command or spec["command"]), env=env, cwd=data)

    with ExitStack() as running:
        image["RAY_TMPDIR"] = running.enter_context(TemporaryDirectory(dir="/tmp"))  # sockets need short paths
        mlflow, head = running.enter_context(start("mlflow")), running.enter_context(start("head"))
        head.wait_for_output("Ray runtime started")
        own_disk = f"--temp-dir={image['RAY_TMPDIR']}/w"  # as in a container
        running.enter_context(start("worker", [*COMPOSE["services"]["worker"]["command"], own_disk])).wait_for_output(
            "Ray runtime started"
        )
        mlflow.wait_until(lambda: answers(f"http://127.0.0.1:{ports['5000']}/health"), "MLflow")
        yield SimpleNamespace(start=start, data=data, head=head, ports=ports)


def ray_job(stack, verb, *arguments, **env):
    return stack.start("train", ["ray", "job", verb, "--address=http://head:8265", *map(str, arguments)], **env)


def logged_status(run_dir):
    mirror = Run.open(run_dir).mirror_state()
    return create_client(mirror.tracking_uri).get_run(mirror.run_id).info.status


def test_the_training_service_is_stopped_and_then_finishes_and_mlflow_has_its_run(stack):
    run_dir, command = stack.data / "runs/doudizhu", [*COMPOSE["services"]["train"]["command"], *SMALL]
    with stack.start("train", [*command, "--minutes=60"]) as train:
        train.wait_until(lambda: deals_saved(run_dir) and Run.open(run_dir).mirror_state(), "deals, and the mirror")
        train.process.terminate()  # as `docker compose stop` does
        train.finish()
    assert "Stopped with" in train.output and logged_status(run_dir) == "KILLED"
    with stack.start("train", command) as train:
        assert train.finish() == 0
    assert check_mirror(run_dir)["status"] == "FINISHED"
    url = f"http://127.0.0.1:{stack.ports['5000']}/api/2.0/mlflow/experiments/get?experiment_id=0"
    assert answers(url, host="mlflow:5000") and not answers(url, host="example.com")


def test_a_mistyped_game_is_submitted_once(stack):
    with stack.start("train", ["shangyou", "submit", "--address=http://head:8265", "--", "guandna"]) as train:
        assert train.finish() == 2 and train.output.count("neither a game") == 1


def test_the_submitters_probe_fails_only_without_a_head(stack):
    (probe,) = values_of("livenessProbe", RAY_JOB)
    assert probe["failureThreshold"] * (probe["periodSeconds"] + probe["timeoutSeconds"]) < 300
    for port, status in ((stack.ports["8265"], 0), (free_port(), 1)):
        env = {"RAY_DASHBOARD_ADDRESS": f"127.0.0.1:{port}", "RAY_AUTH_TOKEN": ""}
        with stack.start("train", probe["exec"]["command"], **env) as check:
            assert check.finish() == status


def test_a_job_needs_the_token_and_a_durable_directory(stack):
    with ray_job(stack, "submit", "--", "true", RAY_AUTH_TOKEN="wrong") as job:
        assert job.finish() != 0 and "token" in job.output
    with ray_job(
        stack, "submit", f"--working-dir={DOCKER.parent}", "--", "python", "-m", "cluster", "train", "guandan"
    ) as job:
        assert job.finish() != 0 and "durable disk" in job.output


def test_the_ray_jobs_entrypoint_is_stopped_and_then_killed_and_carries_on(stack):
    entrypoint = [*shlex.split(RAY_JOB["spec"]["entrypoint"]), *SMALL, "--set=actors=1"]
    run_dir, on_cpu = stack.data / "runs/guandan", "--set=device=cpu"
    from_source = "--submission-id=first", f"--working-dir={DOCKER.parent}", "--", "python", "-m", "cluster"
    with ray_job(stack, "submit", *from_source, *entrypoint[1:], on_cpu) as job:
        job.wait_until(lambda: deals_saved(run_dir) and Run.open(run_dir).mirror_state(), "deals, and the mirror")
        with ray_job(stack, "stop", "first") as stop:
            assert stop.finish() == 0
        job.finish()
    assert outcome_of(run_dir) == "stopped" and logged_status(run_dir) == "KILLED"

    with ray_job(stack, "submit", "--", *entrypoint) as job:
        job.wait_for_output("Waiting for a free GPU")
        named = (found for found in stack.head.family() if found.name() == "shangyou")
        min(named, key=lambda found: found.create_time()).kill()  # the driver, its child, goes with it
        assert job.finish() != 0

    saved = deals_saved(run_dir)
    with ray_job(stack, "submit", "--", *entrypoint, on_cpu, f"--deals={saved + 500}") as job:
        assert job.finish() == 0 and f"at {saved:,} deals" in job.output
    assert deals_saved(run_dir) == saved + 500 and check_mirror(run_dir)["models"] >= 1
