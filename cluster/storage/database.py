"""A folder's own MLflow database, whose artifacts lie beside it wherever the folder is moved.

MLflow stores absolute locations. Ours start with `shangyou:`, which stands for the database's folder.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from cardkit.errors import InputError
from cluster.errors import DamagedError, UnreadablePathError
from cluster.storage.files import is_directory, is_present, replacing, stat_if_exists
from cluster.storage.location import database_file, sqlite_uri

SCHEME, ARTIFACTS = "shangyou", "mlflow-artifacts"
LOCATIONS = {  # by table
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def artifact_location(game: str) -> str:
    return f"{SCHEME}:/{ARTIFACTS}/{game}"


def artifacts_beside(artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None) -> Any:
    """MLflow's plug-in for the scheme. pyproject.toml names it, so a program that never imports us finds it too."""
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    database = database_file(tracking_uri or mlflow.get_tracking_uri())
    if not database:
        raise InputError(f"{artifact_uri} lies beside a database; set the tracking URI to its sqlite:/// address")
    return LocalArtifactRepository((database.parent / urlparse(artifact_uri).path.lstrip("/")).as_uri())


def prepare(database: Path) -> None:
    """Create it, or bring it up to date."""
    from filelock import FileLock
    from mlflow import MlflowClient
    from mlflow.store.artifact.artifact_repository_registry import get_registered_artifact_repositories

    plug_ins: dict[str, Any] = get_registered_artifact_repositories()
    plug_ins[SCHEME] = artifacts_beside  # a Ray job may run from source
    if not _has_content(database):
        # MLflow builds a database in many steps. A crash, or a second run, in the middle would leave it unusable.
        with FileLock(database.with_suffix(".lock")):
            if not _has_content(database):
                with replacing(database) as partial:
                    partial.unlink(missing_ok=True)
                    MlflowClient(sqlite_uri(partial)).search_experiments()
    try:
        _make_locations_relative(database)
    except sqlite3.OperationalError as error:
        # MLflow reports a database that is locked, read-only or on an old schema, but retries an unreadable one.
        # `check_readable` is unsafe here: closing any descriptor releases this process's SQLite locks.
        if error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN:
            raise UnreadablePathError(f"cannot read {database}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise DamagedError(f"{database} is damaged ({error}); `shangyou dashboard` builds another") from None


def _has_content(database: Path) -> bool:
    return (status := stat_if_exists(database)) is not None and status.st_size > 0


def _make_locations_relative(database: Path) -> None:
    """Migrates the absolute ones of release 0.1.0. They may name a folder that this one was moved from."""
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        query = f"SELECT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/{ARTIFACTS}/%'"
        for (before,) in connection.execute(query).fetchall():
            game = before.rpartition(f"/{ARTIFACTS}/")[2]
            if is_directory(database.parent / ARTIFACTS / game) or not is_present(Path(unquote(urlparse(before).path))):
                for table, column in LOCATIONS.items():
                    change = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    connection.execute(change, (before, artifact_location(game)))
