"""Manual promotion of an agent to champion."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient, MlflowException

from cardkit.errors import InputError
from cluster.agents.loading import find_checkpoint, is_trained, split_options
from cluster.errors import RunError
from cluster.storage.checkpoint import Checkpoint, write_checkpoint
from cluster.storage.location import tracking_uri, without_credentials
from cluster.storage.logged_models import download, is_alias, pointing_at, resolve_alias
from cluster.training.tracking import registry
from cluster.training.tracking.run_lookup import find_or_create_experiment


def promote_agent(game: str, agent_name: str) -> tuple[str, str | None]:
    """Return the new and the previous champion version. The previous weights are barred from later challenges."""
    source, options = split_options(agent_name)
    if not is_trained(game, agent_name) or options.keys() - {"win", "score"}:
        raise InputError(f"the registry holds only weights, and {agent_name} has none, or is more than that")
    source = resolve_alias(source) if is_alias(source) else source
    checkpoint, uri = find_checkpoint(game, source).agent_only(), tracking_uri()
    for objective in options:
        checkpoint = replace(checkpoint, about=checkpoint.about.model_copy(update={"reward": objective}))
    try:
        with pointing_at(uri):
            client = registry.create_client(uri)
            previous_version = registry.get_champion_version(client, game)
            version_match = re.fullmatch(f"models:/{game}/([0-9]+)", source)
            version = version_match[1] if version_match and not options else _register_checkpoint(client, checkpoint)
            if previous_version not in (None, version):
                _mark_rolled_back(client, game, str(previous_version))
            client.set_registered_model_alias(game, registry.CHAMPION_ALIAS, version)
    except MlflowException as error:
        raise RunError(without_credentials(f"cannot promote it at {uri}: {error}")) from None
    return version, previous_version


def _register_checkpoint(client: MlflowClient, checkpoint: Checkpoint) -> str:
    game, metadata = checkpoint.about.game, checkpoint.about
    model = client.create_logged_model(find_or_create_experiment(client, game), f"{game}-promoted", model_type="agent")
    with TemporaryDirectory() as staging_directory:
        write_checkpoint(checkpoint_path := Path(staging_directory, "weights"), checkpoint)
        registry.upload_model(client, checkpoint_path, model.model_id)
    client.finalize_logged_model(model.model_id, "READY")
    description = (
        f"Promoted by hand. It plays for the {metadata.reward}, and has learned from {metadata.counters.deals:,} deals."
    )
    model_uri = f"models:/{model.model_id}"
    return str(client.create_model_version(game, model_uri, description=description, model_id=model.model_id).version)


def _mark_rolled_back(client: MlflowClient, game: str, version: str) -> None:
    """Tag by fingerprint, since a copied run logs the same weights again. An unreadable `version` is skipped."""
    try:
        fingerprint = download(f"models:/{game}/{version}", client.tracking_uri).fingerprint
    except (MlflowException, InputError, OSError):
        return
    client.set_registered_model_tag(game, registry.REPLACED_TAG_PREFIX + fingerprint, version)
