"""Log evaluated checkpoints as MLflow models, and keep the alias `champion` on the strongest of each game."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.entities import Run as MlflowRun

from cluster.config.plugins import is_plugin
from cluster.errors import DamagedError
from cluster.playing.results import Estimate
from cluster.storage.checkpoint import read_checkpoint
from cluster.storage.database import prepare
from cluster.storage.journal import Entry
from cluster.storage.location import database_file
from cluster.storage.logged_models import WEIGHTS, download
from cluster.storage.run import Run
from cluster.training.tracking.run_history import build_metrics

CHAMPION_ALIAS = "champion"
CHALLENGE_TAG = "shangyou.challenge"  # on a logged model: "due" or "made"
REPLACED_TAG_PREFIX = "shangyou.replaced."  # on a registered model, followed by a checkpoint's fingerprint
ModelsByName = dict[str, LoggedModel]


def create_client(uri: str) -> MlflowClient:
    """The client's registry is MLFLOW_REGISTRY_URI, or else MLflow's default for `uri`."""
    if database := database_file(uri):
        prepare(database)
    return MlflowClient(uri)


def fetch_logged_models(client: MlflowClient, mlflow_run: MlflowRun) -> ModelsByName:
    models: ModelsByName = {}
    page_token, model_filter = None, f"source_run_id = '{mlflow_run.info.run_id}'"
    while True:
        page = client.search_logged_models([mlflow_run.info.experiment_id], model_filter, page_token=page_token)
        models |= {model.name: model for model in page}
        if not (page_token := page.token):
            return models


def _format_model_name(run: Run, evaluation: Entry) -> str:
    return f"{run.settings.game}-{evaluation['deals']}"


def log_checkpoint(
    client: MlflowClient, run: Run, mlflow_run: MlflowRun, evaluation: Entry, models: ModelsByName
) -> None:
    """Log the checkpoint of `evaluation` and add it to `models`. Skip one that is already logged, pruned or corrupt."""
    name, run_id = _format_model_name(run, evaluation), mlflow_run.info.run_id
    if name in models and models[name].status == "READY":
        return
    checkpoint_path = run.agent_file(evaluation["deals"])
    try:
        read_checkpoint(checkpoint_path)
    except DamagedError:
        return
    model = models.get(name) or client.create_logged_model(
        mlflow_run.info.experiment_id, name, run_id, tags={CHALLENGE_TAG: "due"}, model_type="agent"
    )
    upload_model(client, checkpoint_path, model.model_id, run_id)
    outputs = mlflow_run.outputs.model_outputs if mlflow_run.outputs else []
    if model.model_id not in [output.model_id for output in outputs]:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, evaluation["deals"])])
    client.log_batch(run_id, build_metrics(evaluation, model.model_id))
    models[name] = client.finalize_logged_model(model.model_id, "READY")


def upload_model(client: MlflowClient, checkpoint_path: Path, model_id: str, run_id: str | None = None) -> None:
    with TemporaryDirectory() as staging_directory:
        weights_path, model_directory = Path(staging_directory, WEIGHTS), Path(staging_directory, "model")
        weights_path.write_bytes(checkpoint_path.read_bytes())
        mlflow.pyfunc.save_model(
            model_directory,
            python_model=str(Path(__file__).with_name("model.py")),
            artifacts={"agent": str(weights_path)},
            mlflow_model=mlflow.models.Model(run_id=run_id, model_id=model_id),
            pip_requirements=[f"mlflow=={mlflow.__version__}"],  # Shangyou itself is installed from source
        )
        client.log_model_artifacts(model_id, str(model_directory))


def get_champion_version(client: MlflowClient, game: str) -> str | None:
    """Also creates the registered model of `game` if it does not exist."""
    try:
        version = client.get_registered_model(game).aliases.get(CHAMPION_ALIAS)
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        client.create_registered_model(game, description=f"{game} agents that have held the alias `{CHAMPION_ALIAS}`")
        return None
    return str(version) if version else None


def _is_rolled_back(client: MlflowClient, game: str, model_uri: str) -> bool:
    """Return whether `shangyou promote` has replaced a champion with the same weights as `model_uri`."""
    fingerprint = download(model_uri, client.tracking_uri).fingerprint
    return REPLACED_TAG_PREFIX + fingerprint in client.get_registered_model(game).tags


def challenge_champion(client: MlflowClient, run: Run, evaluations: Sequence[Entry], models: ModelsByName) -> None:
    """Evaluate the run's latest best model against the champion, at most once, so that a manual rollback persists."""
    if is_plugin(run.settings.update) or is_plugin(run.settings.network):  # other users could not load the champion
        return
    ready_names = {name for name, model in models.items() if model.status == "READY"}
    candidates = [entry for entry in evaluations if entry["is_best"] and _format_model_name(run, entry) in ready_names]
    if not candidates or (model := models[_format_model_name(run, candidates[-1])]).tags.get(CHALLENGE_TAG) == "made":
        return
    game, model_uri = run.settings.game, f"models:/{model.model_id}"
    versions = [version for version in client.search_model_versions(f"name = '{game}'") if version.source == model_uri]
    if versions and CHALLENGE_TAG in model.tags:  # it won, and that sync was interrupted
        if not _is_rolled_back(client, game, model_uri):
            client.set_registered_model_alias(game, CHAMPION_ALIAS, versions[0].version)
    elif not versions and (description := _evaluate_challenger(client, run, model_uri, candidates[-1])):
        version = client.create_model_version(
            game, model_uri, model.source_run_id, description=description, model_id=model.model_id
        )
        client.set_registered_model_alias(game, CHAMPION_ALIAS, version.version)
    client.set_logged_model_tags(model.model_id, {CHALLENGE_TAG: "made"})


def _evaluate_challenger(client: MlflowClient, run: Run, model_uri: str, evaluation: Entry) -> str | None:
    """Return the new version's description if the model significantly beats both greedy and the champion."""
    game, greedy_result = run.settings.game, evaluation["against"]["greedy"]
    if not Estimate(greedy_result["win_rate"], greedy_result["win_rate_se"]).clearly_above(0.5):
        return None
    if not (champion_version := get_champion_version(client, game)):
        return "The first to beat the greedy bot."
    if _is_rolled_back(client, game, model_uri):
        return None
    from cluster.training.evaluator import play_head_to_head

    champion_uri = f"models:/{game}/{champion_version}"
    challenger, champion = (download(uri, client.tracking_uri) for uri in (model_uri, champion_uri))
    result = play_head_to_head(challenger, champion, run.settings.fitness_games)
    if not result.margin(run.settings.reward).clearly_above(0):
        return None
    return (
        f"Against version {champion_version}: won {result.win_rate.mean:.1%} ± {result.win_rate.se:.1%},"
        f" score {result.score.mean:+.2f} ± {result.score.se:.2f}."
    )
