"""Making views that the trace did not have, and telling whether two share memory."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from rlrun.capture.graph import Buffer, View


def temporary(dtype: torch.dtype, shape: tuple[int, ...], order: Sequence[int] | None = None) -> View:
    """With no gaps. `order` has the dimensions from the outermost in memory to the innermost."""
    order = range(len(shape)) if order is None else order
    strides = {dim: math.prod(shape[inner] for inner in order[at + 1 :]) for at, dim in enumerate(order)}
    buffer = Buffer("temporary", -1, math.prod(shape) * dtype.itemsize, None)
    return View(buffer, dtype, 0, shape, tuple(strides[dim] for dim in range(len(shape))))


def constant(tensor: Tensor) -> View:
    storage = tensor.untyped_storage()
    return View(Buffer("lasting", -1, storage.nbytes(), storage), tensor.dtype, 0, tuple(tensor.shape), tensor.stride())


def memory_order(view: View) -> list[int]:
    return sorted(range(len(view.shape)), key=lambda dim: -view.strides[dim])


def permuted(view: View, dims: Sequence[int]) -> View:
    """Any dimension that is left out is taken at index 0."""
    return view.laid_out(tuple(view.shape[dim] for dim in dims), tuple(view.strides[dim] for dim in dims))


def shifted(view: View, elements: int) -> View:
    return dataclasses.replace(view, offset=view.offset + elements)


def as_line(view: View, dims: Sequence[int]) -> tuple[int, int] | None:
    """The length and the stride of these dimensions taken as one, if their elements are evenly spaced."""
    length, stride = 1, 1
    for dim in reversed(dims):
        if view.shape[dim] > 1:
            if length > 1 and view.strides[dim] != length * stride:
                return None
            length, stride = length * view.shape[dim], stride if length > 1 else view.strides[dim]
    return length, stride


def may_overlap(one: View, other: View) -> bool:
    """False for different stretches of a buffer, and for different columns of a table."""
    if one.buffer is not other.buffer:
        return False
    if one.dtype != other.dtype:
        return True
    for period in (0, *(stride for size, stride in zip(one.shape, one.strides, strict=True) if size > 1 < stride)):
        (low, high), (other_low, other_high) = _span(one, period), _span(other, period)
        if (high < other_low or other_high < low) and (not period or max(high, other_high) < period):
            return False
    return True


def columns(view: View, low: int, high: int) -> View:
    """As `[..., low:high]`."""
    return shifted(view, low * view.strides[-1]).laid_out((*view.shape[:-1], high - low), view.strides)


def columns_read(view: View, width: int) -> tuple[int, int]:
    """The range of columns that holds the whole view, if its buffer is taken as rows of this width."""
    low, high = _span(view, width)
    return (low, high + 1) if high < width else (0, width)


def _span(view: View, period: int) -> tuple[int, int]:
    """Its first and its last element. With a period, within the first period, from which the last may stick out."""
    pairs = zip(view.shape, view.strides, strict=True)
    reaches = [(size - 1) * stride for size, stride in pairs if not period or stride % period]
    low = view.offset + sum(reach for reach in reaches if reach < 0)
    low = low % period if period else low
    return low, low + sum(map(abs, reaches))
