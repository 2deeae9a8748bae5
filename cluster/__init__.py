"""Self-play training for card games.

Each package imports only those listed before it:

config    a run's settings
storage   checkpoints, records, run directories, logged models
runtime   processes, threads, and a quiet Ray
agents    whatever chooses moves: bots, models and their algorithms, search
playing   duels, matches and ladders
training  self-play, the learners, the Ray actors, MLflow
serving   the table in a browser, and the move server
adapters  other people's protocols
bench     timing beside the peers
cli       the commands
"""

from importlib import import_module
from typing import Any

from cluster.agents.loading import load_agent

# The public names, which docs/python.md explains. They are imported when first used, so that --help is quick.
_HOMES = {
    **dict.fromkeys(("Environment", "advise", "duel", "train", "unpack"), "cluster.api"),
    "InputError": "cardkit.errors",
    "DeepMonteCarlo": "cluster.agents.algorithms",
    "Method": "cluster.agents.algorithms",
    "Network": "cluster.agents.models.network",
    "ModelInput": "cluster.agents.models.interface",
    "ModelOutput": "cluster.agents.models.interface",
    "get_input_sizes": "cluster.agents.models.inputs",
    "allow_plugins": "cluster.config.plugins",
}
__all__ = ["load_agent", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"cluster has no {name!r}")
    return getattr(import_module(_HOMES[name]), name)
