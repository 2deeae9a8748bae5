"""CUDA graph replay, which replaces a function's hundreds of kernel launches with one."""

from collections.abc import Callable

import torch
from torch import Tensor

EAGER_CALL_COUNT = 3  # libraries initialize themselves in these calls, which a graph cannot capture


class CudaGraphFunction:
    """Calls `function`, which takes tensors by keyword and only updates tensors in place, through a CUDA graph.

    A change of the argument shapes captures a new graph.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function, self._stream = function, torch.cuda.Stream()
        self._shapes: list[torch.Size] = []
        self._call_count = 0

    def __call__(self, **arguments: Tensor) -> None:
        if (shapes := [tensor.shape for tensor in arguments.values()]) != self._shapes:
            self._shapes, self._call_count = shapes, 0
        self._call_count += 1
        if self._call_count <= EAGER_CALL_COUNT:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._function(**arguments)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._call_count == EAGER_CALL_COUNT + 1:
            self._inputs = {name: tensor.clone() for name, tensor in arguments.items()}
            self._graph = torch.cuda.CUDAGraph()
            # An evaluation or NCCL's watchdog may use the GPU from another thread.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._function(**self._inputs)
        for name, tensor in arguments.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
