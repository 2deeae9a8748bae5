"""What the drills share."""

from pathlib import Path
from typing import Any

from cluster.storage.records import read_deals
from cluster.storage.run import Run

Findings = dict[str, Any]
# A small network and frequent saves, so that recovery shows within seconds.
QUICK: dict[str, Any] = {
    "width": 64,
    "layers": 1,
    "move_width": 32,
    "tables": 512,
    "batch": 1024,
    "save_seconds": 1,
    "fitness_every": 3000,
    "fitness_games": 120,
    "yardstick": "greedy",
}
MORE_THAN_IS_QUEUED = 4000  # deals


def check_no_deal_counts_twice(run_dir: Path) -> int:
    """Among the recorded share of the deals. Returns how many that is."""
    decks = [tuple(row["hands"]) for path in run_dir.glob("records/*.parquet") for row in read_deals(path)]
    steps = [found["deals"] for found in Run.open(run_dir).journal.of_kind("progress")]
    assert decks and len(set(decks)) == len(decks) and steps == sorted(set(steps))
    return len(decks)


def check_mirror(run_dir: Path, runs_with_its_id: int = 1) -> Findings:
    """MLflow has one run for the directory, with each point and each checkpoint exactly once."""
    from cluster.training.tracking.registry import create_client
    from cluster.training.tracking.run_lookup import RUN_ID_TAG

    run = Run.open(run_dir)
    state = run.mirror_state()
    assert state
    client = create_client(state.tracking_uri)
    experiments = [client.get_run(state.run_id).info.experiment_id]
    assert len(client.search_runs(experiments, f"tags.`{RUN_ID_TAG}` = '{run.id}'")) == runs_with_its_id
    steps = {kind: [found["deals"] for found in run.journal.of_kind(kind)] for kind in ("progress", "fitness")}
    for kind, metric in (("progress", "loss/total"), ("fitness", "fitness/win_rate")):
        assert sorted(point.step for point in client.get_metric_history(state.run_id, metric)) == steps[kind] != []
    own = client.search_logged_models(experiments, f"source_run_id = '{state.run_id}'")
    models = [model.name for model in own if model.status == "READY"]
    assert sorted(models) == sorted(f"{run.settings.game}-{deals}" for deals in steps["fitness"])
    return {"points": len(steps["progress"]), "models": len(models), "status": client.get_run(state.run_id).info.status}


def outcome_of(run_dir: Path) -> str | None:
    return Run.open(run_dir).journal.entries()[-1].get("outcome")
