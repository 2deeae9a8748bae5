"""Which MLflow to use, known without importing it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

DEFAULT_RUNS = Path("runs")

# Unless told otherwise MLflow sends telemetry, fetches a model catalogue, and retries for four minutes.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def keep_mlflow_quiet() -> None:
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)


def local_uri(runs: Path) -> str:
    """Runs in one folder share a database there, and so a model registry."""
    return sqlite_uri(runs / "mlflow.db")


def sqlite_uri(path: Path) -> str:
    return "sqlite:///" + os.path.realpath(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")


def database_file(uri: str) -> Path | None:
    if not uri.startswith("sqlite:"):
        return None
    # Before Python 3.13, Path.resolve raises RuntimeError on a symlink loop.
    return Path(os.path.realpath(unquote(uri.removeprefix("sqlite:///").partition("?")[0])))


def tracking_uri(runs: Path = DEFAULT_RUNS) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_uri(runs)


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
