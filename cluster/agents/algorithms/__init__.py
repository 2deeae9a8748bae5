"""The learning algorithms, one in each module."""

from cardkit.errors import InputError
from cluster.agents.algorithms.base import Method
from cluster.agents.algorithms.dmc import DeepMonteCarlo
from cluster.agents.algorithms.policy_gradient import PolicyGradient
from cluster.agents.algorithms.ppo import ProximalPolicyOptimization
from cluster.config.plugins import load_plugin_class

ALGORITHMS: dict[str, type[Method]] = {
    "dmc": DeepMonteCarlo,
    "policy_gradient": PolicyGradient,
    "ppo": ProximalPolicyOptimization,
}
# A subclass that overrides a method under its former name would train with the inherited one, and say nothing.
_RENAMED_METHODS = {
    "preference": "compute_preferences",
    "worth": "compute_action_values",
    "targets": "compute_targets",
    "traced": "compute_lambda_targets",
    "loss": "compute_loss",
    "squared": "compute_regression_loss",
    "value_losses": "compute_value_losses",
}


def get_algorithm_class(name: str) -> type[Method]:
    """Return the built-in or plug-in algorithm that the setting `update` names."""
    algorithm = ALGORITHMS.get(name) or load_plugin_class(name, Method)
    for former, current in _RENAMED_METHODS.items():
        if hasattr(algorithm, former) and getattr(algorithm, current).__module__.startswith(__name__):
            raise InputError(f"{name} defines {former}, which is never called; define {current} (see CHANGELOG.md)")
    return algorithm
