"""Whether torch can use a machine's GPUs."""

import shutil
from typing import NamedTuple


class GpuProbe(NamedTuple):
    memory: int = 0  # bytes of the first GPU; 0 if it cannot be used
    error: str | None = None  # why it cannot


def has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi"))


def probe_gpu() -> GpuProbe:
    """Run one kernel on the first GPU, since torch also reports cards for which it has no kernels."""
    import torch

    if not torch.backends.cuda.is_built():
        return GpuProbe(error=f"torch {torch.__version__} is built without CUDA")
    if not torch.cuda.is_available():
        return GpuProbe(error=f"torch {torch.__version__} cannot reach it through CUDA; the driver may be too old")
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        if "out of memory" not in str(error):  # that is another process, and says nothing of the card
            return GpuProbe(error=f"torch {torch.__version__} cannot run a CUDA kernel: {str(error).splitlines()[0]}")
    return GpuProbe(torch.cuda.get_device_properties(0).total_memory)
