"""A captured function as a CUDA graph: its kernels are queued by one call, and nothing waits for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rlrun.capture.graph import CannotCompile
from rlrun.capture.trace import trace
from rlrun.capture.trees import leaves, map_leaves


class CudaProgram:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        args = map_leaves(lambda tensor: tensor.clone(memory_format=torch.contiguous_format), args)
        self._inputs, self._graph = list(leaves(args)), torch.cuda.CUDAGraph()
        # Libraries must have set themselves up, on another stream, before a capture. Tracing does that, refuses a
        # function that a graph would get wrong, and leaves the weights as they were.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                trace(function, args, {})
        finally:
            torch.cuda.current_stream().wait_stream(stream)
        try:
            with torch.cuda.graph(self._graph, stream=stream):
                self.results = map_leaves(Tensor.detach, function(*args))
        except RuntimeError as error:
            raise CannotCompile(f"CUDA could not capture it ({str(error).splitlines()[0]})") from None

    def bind(self, tensors: list[Tensor], repeats: int | None) -> Callable[[], object]:
        rows = [tensors] if repeats is None else [[tensor[index] for tensor in tensors] for index in range(repeats)]
        return partial(self._run, rows)

    def _run(self, rows: list[list[Tensor]]) -> None:
        for row in rows:
            for own, given in zip(self._inputs, row, strict=True):
                own.copy_(given)
            self._graph.replay()
