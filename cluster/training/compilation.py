"""When a run uses torch.compile and CUDA graphs."""

import os
import shutil

import torch

from cluster.config.settings import TrainingConfig

MIN_CUDA_CAPABILITY = (8, 0)  # of the GPUs that Triton supports


def should_compile(settings: TrainingConfig, device: torch.device) -> bool:
    """Return whether to compile on `device`. By default a plug-in is not, since a graph freezes its Python logic."""
    if device.type != "cuda":
        return False
    if settings.compile is not None:
        return settings.compile
    has_c_compiler = any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))  # Triton builds its launchers
    return (
        has_c_compiler
        and torch.cuda.get_device_capability(device) >= MIN_CUDA_CAPABILITY
        and not settings.trains_plugin
    )
