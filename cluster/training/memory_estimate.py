"""A lower bound on a run's memory, so that one that cannot fit is refused before it starts."""

from typing import NamedTuple

from cardkit.errors import InputError
from cardkit.layouts import WORD
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from cluster.training.batch_sizing import MAX_MICROBATCH_SIZE, size_buffer, size_cpu_rollout

WEIGHT_BYTES, ACTIVATION_BYTES = 4, 2
PROCESS_BYTES = 300_000_000  # of an interpreter with torch and an engine
LEARNER_WEIGHT_COPIES = 5  # the weights, their gradient, momentum and average, and a step
SAVE_WEIGHT_COPIES = 9  # a checkpoint has three, and is held as the last one, the new one, and the bytes of its file


class MemoryEstimate(NamedTuple):
    """In bytes."""

    learner: int  # on each learner's device
    host: int

    def compute_cpu_total(self, learner_count: int) -> int:
        """Return the bytes for `learner_count` CPU learners and the driver on one machine."""
        return self.host + learner_count * (self.learner + PROCESS_BYTES)


def estimate_parameter_count(settings: TrainingConfig) -> int:
    """Return the number of parameters in the built-in network's large matrices."""
    words, width, head = load_game(settings.game).features.words, settings.width, settings.move_width
    count = settings.layers * width**2
    if settings.network != "flat":
        count += WORD * words.state * width + head * (width + WORD * words.move + head // 2)
    if settings.critic:
        count += head * (width + WORD * words.hidden + head // 2)
    history_layer_count = {"none": 0, "lstm": 4, "attention": 2}[settings.history] * settings.history_width**2
    return count + settings.history_layers * history_layer_count


def estimate_memory(settings: TrainingConfig) -> MemoryEstimate:
    words, weight_bytes = load_game(settings.game).features.words, WEIGHT_BYTES * estimate_parameter_count(settings)
    config = size_buffer(settings, [size_cpu_rollout(settings)], gpu_count=0)
    activations_per_sample = 2 * (settings.layers + 1) * settings.width + 3 * settings.move_width
    if settings.history != "none":
        activations_per_sample += 12 * settings.history_layers * settings.history_width
    microbatch_size = min(config.batch_size // (settings.learners or 1), MAX_MICROBATCH_SIZE)
    activation_bytes = ACTIVATION_BYTES * activations_per_sample * microbatch_size
    buffer_bytes = 8 * (words.state + words.move) * config.capacity
    return MemoryEstimate(
        LEARNER_WEIGHT_COPIES * weight_bytes + activation_bytes, SAVE_WEIGHT_COPIES * weight_bytes + buffer_bytes
    )


def check_memory(required: int, available: float, location: str) -> None:
    """Raise InputError if `required` bytes exceed those `available` in `location`."""
    if required > available:
        raise InputError(
            f"this network and batch need at least {required / 1e9:,.1f} GB, and {location} has {available / 1e9:,.1f};"
            " lower width, layers, move_width, batch, buffer or learners"
        )
