"""Resolving a run's settings from the request, its directory, its starting agent and the hardware."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cardkit.errors import InputError
from cluster.agents.loading import find_checkpoint
from cluster.config import reading
from cluster.config.settings import GROWABLE, METHOD, TrainingConfig
from cluster.storage.checkpoint import Checkpoint, Counters
from cluster.storage.run import Run

GPU_NETWORK = {"width": 768, "layers": 4, "move_width": 384, "learning_rate": 0.0015, "trace": 0.85}
# The default rate suits a small network from scratch. This one is for a trained agent, or any network on a GPU.
REDUCED_RATE = {"learning_rate": 0.003}
GPU_FITNESS = {"fitness_every": 250_000, "fitness_games": 8000}


class ResolvedRun(NamedTuple):
    run: Run
    start: Checkpoint | None  # the agent that it starts from, if it has saved nothing yet
    is_new: bool


def resolve_run(overrides: Mapping[str, Any], path: Path) -> ResolvedRun:
    """Return the run at `path` with `overrides` applied. Nothing is written."""
    reading.allow_named_plugins(overrides)
    if Run.exists(path):
        stored = Run.open(path)
        run = Run(path, reading.resume(stored.settings, overrides), stored.id)
        if run.has_saved() or not run.settings.start_from:
            return ResolvedRun(run, None, is_new=False)
    else:
        run = Run(path, reading.validate(overrides))
    start = run.starting_agent() or _load_starting_agent(run.settings)
    if start:
        run.settings = _apply_continuation_defaults(run.settings, start)
    else:
        run.settings = reading.resolve_options(run.settings)
    return ResolvedRun(run, start, is_new=not Run.exists(path))


def apply_gpu_defaults(settings: TrainingConfig) -> TrainingConfig:
    """Return `settings` with the defaults of a new run on a GPU: the large network, unless it sets any size."""
    has_own_network = settings.model_fields_set & {"network", *GROWABLE}
    return _apply_defaults(settings, GPU_FITNESS | (REDUCED_RATE if has_own_network else GPU_NETWORK))


def _load_starting_agent(settings: TrainingConfig) -> Checkpoint | None:
    """Return the agent of `start_from` as this run's checkpoint 0."""
    if not settings.start_from:
        return None
    agent = find_checkpoint(settings.game, settings.start_from).agent_only()
    earlier_choices = agent.about.earlier_choices + agent.about.counters.choices
    changes = {"rules": settings.preset, "counters": Counters(), "train_seconds": 0, "earlier_choices": earlier_choices}
    return replace(agent, about=agent.about.model_copy(update=changes))


def _apply_continuation_defaults(settings: TrainingConfig, start: Checkpoint) -> TrainingConfig:
    shape = start.about.shape
    settings = reading.resolve_options(_apply_defaults(settings, shape.model_dump()))
    if fields := shape.find_incompatible_fields(settings.shape):
        raise InputError(
            f"{settings.start_from} has another {', '.join(fields)}; with --from, only the method can change,"
            f" and {', '.join(GROWABLE)} can grow"
        )
    has_new_head = any(getattr(settings, key) != getattr(shape, key) for key in METHOD)
    if "learning_rate" in settings.model_fields_set:
        return settings
    # The full learning rate degrades a converged model, unless the run is long enough to recover.
    return _apply_defaults(settings, REDUCED_RATE | ({} if has_new_head else {"warm_up": start.about.earlier_choices}))


def _apply_defaults(settings: TrainingConfig, defaults: Mapping[str, Any]) -> TrainingConfig:
    return reading.validate(
        reading.flatten_options(defaults) | reading.flatten_options(settings.model_dump(exclude_unset=True))
    )
