"""Log journal entries as MLflow params, tags, metrics and status. Every operation is idempotent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunInfo, RunTag

from cluster.storage.journal import Entry
from cluster.storage.run import Run
from cluster.training.tracking.run_artifacts import describe_run
from cluster.training.tracking.run_lookup import SENTINEL_METRICS, get_entry_key

STATUS_BY_OUTCOME = {"finished": "FINISHED", "stopped": "KILLED", "failed": "FAILED"}
SETTINGS_WITHOUT_AUTO = ("minutes", "deals", "start_from", "opponents", "sweep")  # None means unset for these


def build_metrics(entry: Entry, model_id: str | None = None) -> list[Metric]:
    """Return the metrics of `entry`, with its sentinel metric last."""
    if entry["kind"] == "fitness":
        results = entry["against"]
        values = {
            f"fitness/{opponent}/{name}": value for opponent in results for name, value in results[opponent].items()
        }
        values |= {"fitness/seconds": entry["seconds"], "fitness/win_rate": results["greedy"]["win_rate"]}
        values |= {"fitness/score": results["yardstick"]["score"]} if "yardstick" in results else {}
    else:
        values = entry["metrics"] if entry["kind"] == "progress" else {SENTINEL_METRICS["launch"]: 1}
    kind, deals, timestamp_ms = get_entry_key(entry)
    names = sorted(values, key=lambda name: name == SENTINEL_METRICS[kind])
    return [Metric(name, values[name], timestamp_ms, deals, model_id=model_id) for name in names]


def _flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each dotted key with its formatted value. Only a top-level None can mean `auto`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten_settings(value, f"{prefix}{key}.")
        else:
            is_auto = value is None and not prefix and key not in SETTINGS_WITHOUT_AUTO
            yield prefix + key, "auto" if is_auto else str(value)


def log_launch(client: MlflowClient, run: Run, run_id: str, entry: Entry) -> None:
    """Params are immutable, so they keep the first launch's values and tags record the changes of later launches."""
    logged_params, deals = client.get_run(run_id).data.params, entry["deals"]
    params = [Param(key, value) for key, value in _flatten_settings(entry["settings"]) if key not in logged_params]
    tags = {f"version.{name}": version for name, version in entry["versions"].items()}
    tags |= {f"changed.{key}.at_{deals}_deals": value for key, value in _flatten_settings(entry["changed"])}
    tags["mlflow.note.content"] = describe_run(run)
    if commit := entry["versions"].get("commit"):
        tags["mlflow.source.git.commit"] = commit
    client.log_batch(run_id, params=params, tags=[RunTag(*tag) for tag in tags.items()])
    client.log_batch(run_id, build_metrics(entry))


def update_status(client: MlflowClient, info: RunInfo, entries: Sequence[Entry], is_training: bool) -> None:
    """A run with neither a live trainer nor an `end` entry was killed, and is marked as failed."""
    if not entries:
        return
    last_entry = entries[-1]
    if last_entry["kind"] != "end" and is_training:
        if info.status != "RUNNING":
            client.update_run(info.run_id, "RUNNING")
        return
    status, end_time_ms = STATUS_BY_OUTCOME[last_entry.get("outcome", "failed")], get_entry_key(last_entry).timestamp_ms
    if (info.status, info.end_time) != (status, end_time_ms):
        client.set_terminated(info.run_id, status, end_time_ms)
