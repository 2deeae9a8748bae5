"""Checking a request, opening its run directory, and handing it to a runtime."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cardkit.errors import InputError
from cluster.config import reading
from cluster.config.plugins import check_allowed
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from cluster.runtime.connection import check_durable, check_reachable
from cluster.runtime.memory import memory_here
from cluster.runtime.versions import versions
from cluster.storage.checkpoint import Checkpoint, write_checkpoint
from cluster.storage.journal import entry
from cluster.storage.run import Run, check_usable, claim
from cluster.training.config_resolution import apply_gpu_defaults, resolve_run
from cluster.training.display import Display
from cluster.training.memory_estimate import check_memory, estimate_memory
from cluster.training.opponent_pool import OpponentPool, list_plugins, load_opponent_pool
from cluster.training.run_controller import RunController
from cluster.training.runtimes import RayRuntime, SerialRuntime
from cluster.training.tracking.sync_process import sync_in_background
from cluster.warm_up import warm_up

log = logging.getLogger(__name__)


def train(overrides: Mapping[str, Any], path: Path, serial: bool = False, address: str | None = None) -> Run:
    """Train until the budget is spent or a signal comes. A refused request changes nothing on disk."""
    if serial and address:
        raise InputError("--serial uses no Ray, so it takes no --address")
    check_durable(path)
    check_reachable(address)
    run, start, is_new = resolve_run(overrides, path)
    check_usable(path)
    opponent_pool = check_agents(run.settings)
    check_memory(estimate_memory(run.settings).host, memory_here(), "this machine")
    user_environment = dict(os.environ)  # a private Ray changes ours
    with SerialRuntime(run.settings) if serial else RayRuntime(run.settings, address) as runtime, ExitStack() as stack:
        if is_new and runtime.has_gpu():
            run.settings = apply_gpu_defaults(run.settings)
        runtime.check_memory(run.settings)
        stack.enter_context(claim(path))
        if Run.exists(path):  # another trainer may have had it until now
            run, start, _ = resolve_run(overrides, path)
        controller = _open_run(run, start, opponent_pool)
        stack.enter_context(controller.display.show_live())
        if run.settings.mlflow and not serial:
            stack.enter_context(sync_in_background(path, user_environment, lambda: controller.is_budget_spent))
        _run_to_end(controller, runtime)
    return run


def check_agents(settings: TrainingConfig) -> OpponentPool:
    """Load every model and agent that `settings` names, so that errors come before any actor, and return the pool."""
    opponent_pool = load_opponent_pool(settings)
    for name in list_plugins(settings, opponent_pool):
        check_allowed(name)
    if settings.plugins or settings.other_agents != ["pretrained"]:
        from cluster.agents.model_factory import build_model
        from cluster.agents.models.torch_utils import CPU

        build_model(load_game(settings.game), settings.shape)
        for name in settings.other_agents:
            opponent_pool.load_agent(settings.game, name, CPU)
    return opponent_pool


def _open_run(run: Run, start: Checkpoint | None, opponent_pool: OpponentPool) -> RunController:
    state = run.latest_state()
    deals = state.about.counters.deals if state else 0
    changed = reading.changes(Run.open(run.path).settings, run.settings) if Run.exists(run.path) else {}
    run.tidy(deals)
    run.save_settings()
    if start:
        write_checkpoint(run.agent_file(0), start)
    launch = run.launches() + 1
    run.journal.add([entry("launch", deals, settings=run.settings.model_dump(), changed=changed, versions=versions())])
    if state:
        log.info("Resuming %s at %s deals", run.path, f"{deals:,}")
    else:
        log.info("Training %s (%s rules) in %s", run.settings.game, run.settings.preset, run.path)
    if start:
        log.info("Starting from %s", run.settings.start_from)
    if changed:
        log.info("Changed: %s", ", ".join(f"{key} = {value}" for key, value in changed.items()))
    return RunController(run, state or start, launch, Display(run.settings), opponent_pool)


def _run_to_end(controller: RunController, runtime: SerialRuntime | RayRuntime) -> None:
    outcome = "failed"
    try:
        if controller.is_done:
            log.info("The budget is already spent; a larger --minutes or --deals extends the run")
        else:
            controller.display.waiting_for = "the engine to compile, which happens once"
            warm_up(controller.settings.game)
            runtime.run_training(controller)
        outcome = "finished" if controller.is_budget_spent else "stopped"
    except (KeyboardInterrupt, SystemExit):
        outcome = "stopped"
        raise
    finally:
        _close_run(controller, outcome)


def _close_run(controller: RunController, outcome: str) -> None:
    controller.restore_saved_progress()
    run, deals = controller.run, controller.counters.deals
    run.journal.add([entry("end", deals, outcome=outcome)])
    if outcome != "failed":
        log.info("%s with %s deals saved in %s", outcome.capitalize(), f"{deals:,}", run.path)
    controller.display.waiting_for = "MLflow to take the last results"
