"""Synchronization of run directories to MLflow."""

from cluster.storage.location import keep_mlflow_quiet

keep_mlflow_quiet()
