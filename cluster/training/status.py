"""A run's progress, read from its directory. Safe to call while it trains."""

from typing import Any

from cluster.storage.checkpoint import Counters
from cluster.storage.run import Run


def get_status(run: Run) -> dict[str, Any]:
    """Return what `shangyou status --json` prints for `run`."""
    state, mirror, best = run.latest_state(), run.mirror_state(), run.best_files()
    counters, seconds = (state.about.counters, state.about.train_seconds) if state else (Counters(), 0.0)
    return {
        "game": run.settings.game,
        "rules": run.settings.preset,
        "deals": counters.deals,
        "decisions": counters.decisions,
        "choices": counters.choices,
        "updates": counters.updates,
        "train_seconds": seconds,
        "decisions_per_s": counters.decisions / seconds if seconds else 0.0,
        "fitness": [
            {"deals": found["deals"], **found["against"]["greedy"], "against": found["against"]}
            for found in run.journal.of_kind("fitness")
        ],
        "yardstick": run.settings.yardstick,
        "best": str(best[0]) if best else None,
        "mlflow": {"tracking_uri": mirror and mirror.tracking_uri, "run_id": mirror and mirror.run_id},
    }
