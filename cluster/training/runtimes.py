"""The two ways to carry out a run: without Ray, and on Ray."""

import logging
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from cardkit.errors import InputError
from cardkit.jit import CORES
from cluster.config.settings import TrainingConfig
from cluster.errors import RunError
from cluster.runtime.connection import connected, is_private
from cluster.runtime.gpu import GpuProbe, has_nvidia_driver, probe_gpu
from cluster.runtime.memory import memory_here
from cluster.runtime.signals import on_stop
from cluster.runtime.threads import use_threads
from cluster.training.memory_estimate import check_memory, estimate_memory
from cluster.training.run_controller import RunController

if TYPE_CHECKING:
    from cluster.training.distributed.placement import Placement

log = logging.getLogger(__name__)


class SerialRuntime(ExitStack):
    """Uses this machine's cores and GPUs, divided among the learners."""

    def __init__(self, settings: TrainingConfig) -> None:
        super().__init__()
        use_threads(settings.threads or max(1, CORES // (settings.learners or 1)))
        import torch

        self._gpu = GpuProbe() if settings.device == "cpu" else probe_gpu()
        if settings.device == "cuda" and self._gpu.error:
            raise InputError(f"device is cuda, but there is no usable GPU here: {self._gpu.error}")
        self._device, self._learner_count = torch.device("cpu"), settings.learners or 1
        if self.has_gpu():
            gpu_count = torch.cuda.device_count()
            self._device, self._learner_count = torch.device("cuda"), min(settings.learners or gpu_count, gpu_count)
            use_threads(settings.threads or max(1, CORES // self._learner_count))

    def has_gpu(self) -> bool:
        return bool(self._gpu.memory)

    def check_memory(self, settings: TrainingConfig) -> None:
        """Raise InputError if a run of `settings` cannot fit."""
        estimate = estimate_memory(settings)
        if self.has_gpu():
            check_memory(estimate.learner, self._gpu.memory, "the GPU")
        else:
            check_memory(estimate.compute_cpu_total(self._learner_count), memory_here(), "this machine")

    def run_training(self, controller: RunController) -> None:
        from cluster.training.serial import SerialTrainer

        if self._gpu.error and has_nvidia_driver():
            log.warning("Not using the GPU: %s", self._gpu.error)
        try:
            with on_stop(controller.request_stop):
                SerialTrainer(controller, self._device, self._learner_count).run()
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "memory" not in str(error):  # torch has no class for it on a CPU
                raise
            raise RunError(f"out of memory; lower tables, batch or the network's sizes ({error!s:.200})") from None


class RayRuntime(ExitStack):
    """Connects to the Ray at `address` on first use, and stays connected until it is closed."""

    def __init__(self, settings: TrainingConfig, address: str | None) -> None:
        super().__init__()
        self._device, self._address = settings.device, address

    @cached_property
    def _placement(self) -> "Placement":
        log.info("Waiting for Ray%s", f" at {self._address}" if self._address else "")
        self.enter_context(connected(self._address, "cluster.training.distributed.driver"))
        from cluster.training.distributed.placement import Placement

        placement = Placement(self._device)
        self.callback(placement.release_gpus)
        return placement

    def has_gpu(self) -> bool:
        return self._placement.uses_gpus()

    def check_memory(self, settings: TrainingConfig) -> None:
        """Raise InputError if a run of `settings` cannot fit. A shared cluster may yet gain a larger CPU node."""
        estimate = estimate_memory(settings)
        if self.has_gpu():
            check_memory(estimate.learner, self._placement.get_gpu_memory(), "the GPU")
        elif is_private(self._address):
            check_memory(estimate.compute_cpu_total(settings.learners or 1), memory_here(), "this machine")

    def run_training(self, controller: RunController) -> None:
        controller.display.waiting_for = "Ray"
        placement = self._placement
        from cluster.training.distributed.driver import Driver

        with on_stop(controller.request_stop):
            Driver(controller, placement).run()
