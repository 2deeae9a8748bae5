"""Commands about training runs."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from cardkit.errors import InputError
from cluster.cli.options import Json
from cluster.config.user_files import user_path
from cluster.errors import RunError
from cluster.games import GAMES
from cluster.storage.files import is_present
from cluster.storage.location import DEFAULT_RUNS

RunDir = Annotated[Path, Argument(metavar="DIR", help="A run directory")]


Target = Annotated[str, Argument(metavar="TARGET", help="guandan, doudizhu or a TOML file of settings")]
Minutes = Annotated[float | None, Option(help="A run's total budget of training time")]
Deals = Annotated[int | None, Option(help="A run's total budget of deals")]
StartFrom = Annotated[str | None, Option("--from", metavar="AGENT", help="Start from this agent's weights")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; see `shangyou settings`")
]
Serial = Annotated[bool, Option("--serial", help="Use one process for a run, with neither Ray nor MLflow")]
Address = Annotated[str | None, Option(help="Join this Ray cluster instead of starting a private one")]


def read_request(
    target: str, minutes: float | None, deals: int | None, start_from: str | None, assignments: list[str] | None
) -> dict[str, Any]:
    from cluster.config.reading import check_agree, read_assignments, read_target

    asked = read_target(target)
    if minutes is not None or deals is not None:  # a budget here replaces the file's, of either kind
        asked |= {"minutes": minutes, "deals": deals}
    assigned = read_assignments(assignments or [])
    check_agree(assigned, game=target if target in GAMES else None, minutes=minutes, deals=deals, start_from=start_from)
    return asked | assigned | ({"start_from": start_from} if start_from else {})


def carry_out(asked: dict[str, Any], path: Path, serial: bool, address: str | None) -> None:
    if serial:
        from cluster.training import launch

        launch.train(asked, path, serial, address)
    else:
        from cluster.training.driver_watchdog import train_on_ray

        train_on_ray(asked, path, address)


def train(
    target: Target,
    run_dir: Annotated[Path | None, Option(help="Resumed if it exists [default: runs/TARGET]")] = None,
    minutes: Minutes = None,
    deals: Deals = None,
    start_from: StartFrom = None,
    assignments: Assignments = None,
    serial: Serial = False,
    address: Address = None,
) -> None:
    """Train an agent by self-play. With no budget it goes on until Ctrl-C."""
    asked = read_request(target, minutes, deals, start_from, assignments)
    carry_out(asked, user_path(run_dir or DEFAULT_RUNS / Path(target).stem), serial, address)


def submit(
    arguments: Annotated[list[str], Argument(metavar="-- TARGET [OPTIONS]", help="What `shangyou train` takes")],
    address: Annotated[str, Option(metavar="URL", help="The Ray head's dashboard")] = "http://127.0.0.1:8265",
) -> None:
    """Train as a Ray job, and see it through. Stopping this stops the job, which saves."""
    if not address.startswith(("http://", "https://")):
        raise InputError(f"--address takes the dashboard's URL, such as http://HEAD:8265, not {address!r}")
    from cluster.runtime.jobs import see_through

    raise Exit(see_through(address, shlex.join(["shangyou", "train", *arguments])))


def status(
    run_dirs: Annotated[list[Path], Argument(metavar="DIR...", help="Run directories")], as_json: Json = False
) -> None:
    """Show the progress of runs, as of their last saves. Several get a line each, or a JSON list."""
    from cluster.storage.run import Run
    from cluster.training.status import get_status

    runs = [path for path in run_dirs if Run.exists(path) or not is_present(path)]  # runs/* also matches mlflow.db
    found: list[dict[str, Any]] = [get_status(Run.open(path)) | {"run_dir": str(path)} for path in runs or run_dirs]
    if as_json:
        print(json.dumps(found if len(run_dirs) > 1 else found[0]))
    elif len(run_dirs) == 1:
        _describe_run(found[0])
    else:
        print(f"{'deals':>13}{'minutes':>9}{'score':>15}  {'against':12}run")
        for run in found:
            score = _score(run["fitness"][-1]) if run["fitness"] else ""
            minutes = run["train_seconds"] / 60
            print(f"{run['deals']:>13,}{minutes:9.1f}{score:>15}  {run['yardstick']:11} {run['run_dir']}")


def _score(fitness: dict[str, Any]) -> str:
    found = fitness["against"].get("yardstick")
    return "{score:+.2f} ± {score_se:.2f}".format(**found) if found else ""


def _describe_run(found: dict[str, Any]) -> None:
    print(
        "{game} ({rules}): {deals:,} deals and {updates:,} updates in {train_seconds:,.0f} s,"
        " {decisions_per_s:,.0f} decisions/s".format(**found)
    )
    if found["fitness"]:
        print(f"\n{'deals':>13}  {'score':>15}  {'against greedy':>15}  {'against planner':>15}")
        for fitness in found["fitness"]:
            rates = (
                "{win_rate:.1%} ± {win_rate_se:.1%}".format(**fitness["against"][bot]) for bot in ("greedy", "planner")
            )
            print(f"{fitness['deals']:>13,}", *(f"{rate:>15}" for rate in (_score(fitness), *rates)), sep="  ")
        print(f"The score is against {found['yardstick']}.")
    if found["best"]:
        print(f"\nBest: {found['best']}")
    if found["mlflow"]["run_id"]:
        print("MLflow: run {run_id} at {tracking_uri}".format(**found["mlflow"]))


def dashboard(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A run directory, or a folder of them")] = DEFAULT_RUNS,
    port: Annotated[int, Option(min=1, max=65535)] = 5000,
) -> None:
    """Serve the MLflow UI for local runs, on loopback."""
    from cluster.training.tracking.dashboard import serve_dashboard

    serve_dashboard(folder, port)


def sync(run_dir: RunDir) -> None:
    """Send MLflow whatever it lacks of a run."""
    from cluster.storage.run import Run
    from cluster.training.tracking.mlflow_sync import sync_run

    run = Run.open(run_dir)
    if failures := sync_run(run):
        raise RunError("\n".join(failure.message for failure in failures))
    state = run.mirror_state()
    assert state
    print(f"Run {state.run_id} at {state.tracking_uri} is up to date")


def settings() -> None:
    """List the training settings, as a TOML file to start from."""
    from cluster.config.settings import FIXED_FOR_A_RUN, TrainingConfig

    for key, field in sorted(TrainingConfig.model_fields.items(), key=lambda item: item[0] != "game"):
        value = "guandan" if key == "game" else "auto" if field.default is None else field.default
        fixed = " (fixed for a run)" if key in FIXED_FOR_A_RUN else ""
        print(f"# {field.description}{fixed}\n{key} = {json.dumps(value)}\n")
