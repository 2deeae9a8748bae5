"""Device and precision selection, host-to-device transfer, and fast elementwise operations."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardkit.errors import InputError

CPU = torch.device("cpu")


def select_device(name: str) -> torch.device:
    """Return the device for the setting value `name`: auto, cpu or cuda."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device is cuda, but torch finds no GPU here")
    return torch.device("cuda") if name != "cpu" and torch.cuda.is_available() else CPU


def select_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the dtype for the setting `precision`.

    bfloat16 is three times as fast as float32 with native support and far slower without, so `auto` checks `device`.
    """
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        flags = map(torch.cpu.get_capabilities().get, ("bf16", "avx512_bf16", "amx_bf16"))
        is_native = torch.backends.mkldnn.is_available() and any(flags)
    return torch.bfloat16 if is_native else torch.float32


def create_autocast_context(dtype: torch.dtype, device: torch.device) -> AbstractContextManager:
    """Return a context that multiplies matrices in `dtype`. It caches no casts, which a CUDA graph cannot replay."""
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16, cache_enabled=False)


@contextmanager
def disable_onednn() -> Iterator[None]:
    """Use torch's native kernels: ten times as fast for a product of few rows, and on Arm twice for an LSTM."""
    onednn: Any = torch.backends.mkldnn
    was_enabled, onednn.enabled = onednn.enabled, False
    try:
        yield
    finally:
        onednn.enabled = was_enabled


def allocate_host_tensor(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return uninitialized host memory, pinned if `device` is a GPU so that copies are asynchronous."""
    return torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`, without blocking the host."""
    if device.type != "cuda":
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)
    staged = allocate_host_tensor(array.shape, getattr(torch, array.dtype.name), device)
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)


@cache
def _build_byte_table(dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):
        return ((torch.arange(256)[:, None] >> torch.arange(8)) & 1).to(dtype)


def unpack_by_shifts(words: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `unpack_bits(words, dtype)`, computed with elementwise operations that torch.compile fuses."""
    shifts = torch.arange(8, dtype=torch.uint8, device=words.device)
    return ((words.view(torch.uint8)[..., None] >> shifts) & 1).flatten(-2).to(dtype)


def unpack_bits(words: Tensor, dtype: torch.dtype) -> Tensor:
    """Unpack int64 `words` from [..., n] to [..., 64 n] zeros and ones, lowest bit first."""
    if not words.is_cpu:  # a lookup table is fastest on a CPU, and very slow on a GPU
        return unpack_by_shifts(words, dtype)
    return torch.embedding(_build_byte_table(dtype), words.view(torch.uint8).int()).flatten(-2)


class _IntegerRelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        result = values.view(torch.int16).clamp(min=0).view(torch.bfloat16)
        context.save_for_backward(result)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        active = context.saved_tensors[0].view(torch.int16).clamp(max=1)
        return active.mul_(gradient.contiguous().view(torch.int16)).view(torch.bfloat16)


def relu(values: Tensor) -> Tensor:
    """Return `values.relu()`. On Arm the bfloat16 kernel costs as much as a layer, so a CPU clamps the int16 view."""
    return _IntegerRelu.apply(values) if values.dtype == torch.bfloat16 and values.is_cpu else values.relu()
