"""Running a function once while noting every operator, those of the backward pass included, and undoing it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from rlrun.capture.graph import Buffer, Call, CannotCompile, Graph, View
from rlrun.capture.trees import leaves, map_leaves

Rewrites = Mapping[str, Callable[..., Any]]
"""Operators, by name, written as simpler ones. One may return NotImplemented, before it has done anything."""

_READS_VALUE = "it reads a tensor's value in Python (as .item(), .numpy() or an `if` on a tensor do)"


def trace(function: Callable[..., Any], args: tuple[Any, ...], rewrites: Rewrites) -> Graph:
    """What `function` does with arguments laid out like these. No tensor or generator of PyTorch's is left changed."""
    first, second = (_trace_once(function, args, rewrites) for _ in range(2))
    made_by_first = {
        buffer.storage._cdata for buffer in first.buffers if buffer.kind != "lasting" and buffer.storage is not None
    }
    if repr(first) != repr(second) or not all(
        _same_memory(one.storage, other.storage, made_by_first)
        for one, other in zip(first.buffers, second.buffers, strict=True)
        if one.kind == "lasting"
    ):
        raise CannotCompile("it does something different at each call (it keeps state, or draws numbers, in Python)")
    for buffer in second.buffers:
        if buffer.kind == "temporary":
            buffer.storage = None
    return second


def _same_memory(one: Any, other: Any, made_by_first: set[int]) -> bool:
    """Or else a constant that is built anew, and alike, at each call."""
    if one._cdata == other._cdata:
        return True
    return other._cdata not in made_by_first and torch.equal(_as_bytes(one), _as_bytes(other))


def _as_bytes(storage: torch.UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def _trace_once(function: Callable[..., Any], args: tuple[Any, ...], rewrites: Rewrites) -> Graph:
    recorder, args = _Recorder(rewrites), map_leaves(_own_copy, args)
    inputs = [recorder.view(tensor, "argument") for tensor in leaves(args)]
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus), _NoValues(), recorder:
            results = map_leaves(lambda tensor: tensor.detach().clone(), function(*args))
    finally:
        for storage, before in recorder.backups:
            storage.copy_(before)
    return Graph(list(recorder.buffers.values()), inputs, recorder.calls, map_leaves(recorder.view, results))


def _own_copy(tensor: Tensor) -> Tensor:
    """With the same strides, in a buffer that starts at its first element and that no other argument shares."""
    span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    flat = tensor.detach().as_strided((span if tensor.numel() else 0,), (1,))
    return flat.clone().as_strided(tensor.shape, tensor.stride())


class _NoValues(TorchFunctionMode):
    """These reach a tensor's memory without calling any operator."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("numpy", "tolist", "__array__", "__dlpack__"):
            raise CannotCompile(_READS_VALUE)
        return func(*args, **kwargs or {})


class _Recorder(TorchDispatchMode):
    def __init__(self, rewrites: Rewrites) -> None:
        super().__init__()
        self.rewrites = rewrites
        self.buffers: dict[int, Buffer] = {}  # each holds its storage, so no address comes up twice
        self.backups: list[tuple[torch.UntypedStorage, torch.UntypedStorage]] = []
        self.calls: list[Call] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it, which takes seconds

    def view(self, tensor: Tensor, kind: Literal["argument", "lasting", "temporary"] = "lasting") -> View:
        if tensor.layout != torch.strided or tensor.is_complex() or tensor.is_neg():
            raise CannotCompile("it uses sparse or complex tensors")
        storage = tensor.untyped_storage()
        if storage._cdata not in self.buffers:
            self.buffers[storage._cdata] = Buffer(kind, len(self.buffers), storage.nbytes(), storage)
            if kind == "lasting":  # all of them: batch normalisation writes to tensors without declaring it
                self.backups.append((storage, storage.clone()))
        offset = int(tensor.storage_offset())
        return View(self.buffers[storage._cdata], tensor.dtype, offset, tuple(tensor.shape), tensor.stride())

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = op.overloadpacket.__name__, kwargs or {}
        with self:  # what a rewrite calls arrives here whole, even an operator that is only a name for others
            rewrite = self.rewrites.get(name, op.decompose) if "out" not in kwargs else op.decompose
            if (result := rewrite(*args, **kwargs)) is not NotImplemented:
                return result
        _check_static(op, name, args, kwargs)
        schema = op._schema
        arguments = {
            argument.name: map_leaves(self.view, args[index] if index < len(args) else kwargs[argument.name])
            for index, argument in enumerate(schema.arguments)
            if index < len(args) or argument.name in kwargs
        }
        result, known = op(*args, **kwargs), len(self.buffers)
        results = map_leaves(lambda tensor: self.view(tensor, "temporary"), result)
        writes = schema.is_mutable and torch.Tag.inplace_view not in op.tags
        if writes and any(view.buffer.kind == "argument" for view in leaves(results, View)):
            raise CannotCompile("it changes one of its arguments in place")
        if (writes or len(self.buffers) > known) and "empty" not in name:  # anything else only makes a view
            self.calls.append(Call(op, arguments, results))
        return result


def _check_static(op: Any, name: str, args: Any, kwargs: Any) -> None:
    if torch.Tag.data_dependent_output in op.tags:
        raise CannotCompile(_READS_VALUE)
    by_position = name == "index" and all(index.dtype not in (torch.bool, torch.uint8) for index in leaves(args[1]))
    if (torch.Tag.dynamic_output_shape in op.tags and not by_position) or name in ("resize_", "set_"):
        raise CannotCompile(f"it uses {name}, whose result has no fixed shape")
    if kwargs.get("generator") is not None:
        raise CannotCompile("it draws from a generator of its own; take the noise as an argument")
