"""The sizes that are derived from the hardware, unless the settings give them."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from cluster.config.settings import TrainingConfig

LEARNING_FRACTION = 0.4  # of the CPU time of a run without a GPU
MAX_LEARNER_THREADS = 16
MAX_MICROBATCH_SIZE = 32768  # samples; a larger batch accumulates gradients, which bounds memory and stop latency
MIN_SAMPLES_PER_DEAL = 16  # on average, under any rules
CPU_TABLES, CPU_BATCH = 2048, 4096
GPU_GROUPS, GPU_GROUP_TABLES = 3, 32768  # the engines step two groups while the GPU runs inference for the third
GPU_BATCH = 32768  # for each learner
# On a CPU with a history encoder, samples age until their deal ends, and updates are slow.
HISTORY_TABLES, HISTORY_BATCH = 512, 2048


class RolloutSize(NamedTuple):
    group_count: int
    group_size: int  # tables
    thread_count: int  # of the engine

    @property
    def table_count(self) -> int:
        return self.group_count * self.group_size


class BufferConfig(NamedTuple):
    batch_size: int  # samples in an update, over all learners
    capacity: int  # samples
    max_lag: int  # deals


def size_cpu_rollout(settings: TrainingConfig, thread_count: int = 1, outpaces_learner: bool = False) -> RolloutSize:
    """Return the size of a rollout on a CPU. One that `outpaces_learner` has half the tables, for less policy lag."""
    group_count = settings.groups or 1
    without_history = CPU_TABLES // 2 if outpaces_learner else CPU_TABLES
    table_count = settings.tables or (without_history if settings.history == "none" else HISTORY_TABLES)
    return RolloutSize(group_count, ceil(table_count / group_count), thread_count)


def size_gpu_rollout(settings: TrainingConfig, core_count: int) -> RolloutSize:
    """Return the size of a GPU learner's rollout. One of its `core_count` cores is left to drive the GPU."""
    group_count = settings.groups or GPU_GROUPS
    group_size = ceil(settings.tables / group_count) if settings.tables else GPU_GROUP_TABLES
    return RolloutSize(group_count, group_size, max(1, core_count - 1))


def size_buffer(settings: TrainingConfig, rollouts: Sequence[RolloutSize], gpu_count: int) -> BufferConfig:
    """Return the sizes for these `rollouts`, with `gpu_count` learners on GPUs or else all on CPUs.

    The batch grows with the tables, so that a deal spans about the same number of updates in any cluster.
    """
    table_count = sum(size.table_count for size in rollouts)
    cpu_batch = CPU_BATCH if settings.history == "none" else HISTORY_BATCH
    batch_size = settings.batch or gpu_count * GPU_BATCH or min(max(cpu_batch, table_count // 8), MAX_MICROBATCH_SIZE)
    capacity = batch_size * (settings.buffer or (32 if gpu_count else 2))  # for a CPU it is always full, and adds lag
    deals_in_flight = table_count + (capacity + table_count * settings.segment) // MIN_SAMPLES_PER_DEAL
    return BufferConfig(batch_size, capacity, settings.max_lag or 8 * deals_in_flight)


def size_microbatches(settings: TrainingConfig, batch_size: int) -> tuple[int, int]:
    """Return the number and the size of the microbatches for one learner's `batch_size`, in whole segments."""
    count, unit = ceil(batch_size / MAX_MICROBATCH_SIZE), 1 if settings.needs_whole_deals else settings.segment
    return count, unit * max(1, round(batch_size / count / unit))


def count_learner_threads(settings: TrainingConfig, core_count: int) -> int:
    """Return the thread count of a CPU learner that shares `core_count` cores with rollout actors."""
    return settings.threads or min(max(1, round(core_count * LEARNING_FRACTION)), MAX_LEARNER_THREADS)
