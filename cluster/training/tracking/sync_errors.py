"""Classify sync errors as transient or permanent, and attach a remedy to the permanent ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import requests
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError

from cardkit.errors import InputError
from cluster.errors import RunError
from cluster.storage.location import without_credentials

TRANSIENT_ERROR_TYPES = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.RetryError,
    ConnectionError,
    TimeoutError,
    OperationalError,
)
TRANSIENT_HTTP_STATUSES = (429, 502, 503, 504)
REMEDY_BY_ERROR_CODE = {
    "ENDPOINT_NOT_FOUND": "Check MLFLOW_TRACKING_URI; models need a server of MLflow 3 or later",
    "UNAUTHENTICATED": "Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD",
    "PERMISSION_DENIED": "Check your rights on the server, and that its --allowed-hosts has this address",
}
DEFAULT_REMEDY = "Once that is mended, `shangyou sync` sends it"


class SyncFailure(NamedTuple):
    message: str
    is_transient: bool


def _iter_exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_transient(error: Exception) -> bool:
    if isinstance(error, MlflowException) and error.get_http_status_code() in TRANSIENT_HTTP_STATUSES:
        return True
    return any(isinstance(cause, TRANSIENT_ERROR_TYPES) for cause in _iter_exception_chain(error))


def classify_error(subject: str, error: Exception) -> SyncFailure:
    """`subject` names the data that was not synced, as in "some metrics"."""
    reason = without_credentials(str(error) or repr(error)).partition("\n")[0]
    if isinstance(error, InputError | RunError):  # these messages already include a remedy
        return SyncFailure(f"MLflow lacks {subject}: {reason}", is_transient=False)
    if _is_transient(error):
        return SyncFailure(f"MLflow is unavailable ({reason:.200})", is_transient=True)
    if isinstance(error, ImportError):
        remedy = "Install that package, which the server's store needs"
    else:
        remedy = REMEDY_BY_ERROR_CODE.get(getattr(error, "error_code", ""), DEFAULT_REMEDY)
    return SyncFailure(f"MLflow lacks {subject}: {reason:.200}. {remedy}", is_transient=False)


class SyncFailures(list[SyncFailure]):
    """MLflow propagates the exceptions of its database, artifact store and HTTP client, so every type is caught."""

    @contextmanager
    def capture_all(self, subject: str) -> Iterator[None]:
        """Record and suppress any exception."""
        try:
            yield
        except Exception as error:
            if (failure := classify_error(subject, error)) not in self:
                self.append(failure)

    @contextmanager
    def capture_permanent(self, subject: str) -> Iterator[None]:
        """Record and suppress a permanent error. A transient one propagates, since later steps would fail too."""
        try:
            yield
        except Exception as error:
            if _is_transient(error):
                raise
            with self.capture_all(subject):
                raise
