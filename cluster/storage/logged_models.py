"""Checkpoints that MLflow holds."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cardkit.errors import InputError
from cluster.config.environment import environment
from cluster.storage.checkpoint import Checkpoint, read_checkpoint
from cluster.storage.database import prepare
from cluster.storage.files import is_present
from cluster.storage.location import database_file, keep_mlflow_quiet, tracking_uri, without_credentials

WEIGHTS = "agent.safetensors"

keep_mlflow_quiet()  # before it is imported


def pointing_at(uri: str) -> AbstractContextManager[None]:
    """MLflow resolves models through its default server. Setting that for good would redirect later runs."""
    return environment({"MLFLOW_TRACKING_URI": uri})


def download(model_uri: str, uri: str) -> Checkpoint:
    from mlflow.artifacts import download_artifacts

    with TemporaryDirectory() as scratch, pointing_at(uri):
        return read_checkpoint(Path(download_artifacts(model_uri, dst_path=scratch), "artifacts", WEIGHTS))


@contextmanager
def _looking_up(model_uri: str) -> Iterator[str]:
    """Gives the tracking URI."""
    from mlflow.exceptions import MlflowException

    uri = tracking_uri()
    if database := database_file(uri):
        if not is_present(database):
            raise InputError(f"there is no {database} to find {model_uri} in; set MLFLOW_TRACKING_URI")
        prepare(database)
    try:
        yield uri
    except (MlflowException, ImportError) as error:  # some stores need a package of their own
        raise InputError(without_credentials(f"cannot load {model_uri} from {uri}: {error}")) from None


def fetch_checkpoint(model_uri: str) -> Checkpoint:
    """Reads the model's weights and runs none of its code."""
    with _looking_up(model_uri) as uri:
        return download(model_uri, uri)


def is_alias(name: str) -> bool:
    return name.startswith("models:/") and "@" in name


def resolve_alias(model_uri: str) -> str:
    """The URI of the version that it names now."""
    from mlflow import MlflowClient

    name, _, alias = model_uri.removeprefix("models:/").rpartition("@")
    with _looking_up(model_uri) as uri:
        return f"models:/{name}/{MlflowClient(uri).get_model_version_by_alias(name, alias).version}"
