"""An experiment's saved view: runs in descending order of score, the params that vary, and the fitness charts.

The MLflow UI reads a shared view from an experiment tag.
"""

import json
from collections.abc import Sequence
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run as MlflowRun

VIEW_KEY = "shangyou"
CHART_METRICS = "fitness/score", "fitness/planner/win_rate"
COLUMN_METRICS = "fitness/score", "fitness/yardstick/score_se"
MAX_PARAM_COLUMNS = 8


def find_varying_params(runs: Sequence[MlflowRun]) -> list[str]:
    """Return the params with more than one value. A param that is missing from a run has no value there."""
    values: dict[str, set[str]] = {}
    for key, value in (param for run in runs for param in run.data.params.items()):
        values.setdefault(key, set()).add(value)
    return sorted(key for key, distinct_values in values.items() if len(distinct_values) > 1)[:MAX_PARAM_COLUMNS]


def _build_view_state(runs: Sequence[MlflowRun]) -> dict[str, Any]:
    columns = [
        *(f"metrics.`{name}`" for name in COLUMN_METRICS),
        *(f"params.`{key}`" for key in find_varying_params(runs)),
    ]
    chart = {
        "type": "LINE",
        "metricSectionId": VIEW_KEY,
        "xAxisKey": "step",
        "lineSmoothness": 0,
        "scaleType": "linear",
    }
    return {
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": columns,
        "columnOrder": columns,
        "compareRunSections": [
            {"uuid": VIEW_KEY, "name": "Strength", "display": True, "columns": 1, "isReordered": True}
        ],
        "compareRunCharts": [
            chart | {"uuid": name, "metricKey": name, "selectedMetricKeys": [name]} for name in CHART_METRICS
        ],
        "isAccordionReordered": True,
    }


def save_view(client: MlflowClient, experiment_id: str) -> str:
    """Return the view's URL, relative to the server's root."""
    client.set_experiment_tag(
        experiment_id,
        f"mlflow.sharedViewState.{VIEW_KEY}",
        json.dumps(_build_view_state(client.search_runs([experiment_id]))),
    )
    return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"
