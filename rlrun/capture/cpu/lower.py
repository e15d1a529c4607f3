"""From each of PyTorch's operators to steps. Each function gives None for a case that it does not cover."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import torch

from rlrun.capture.cpu import formulas
from rlrun.capture.cpu.convolutions import lower_convolution
from rlrun.capture.cpu.steps import C_TYPES, Foreign, Map, Nest, Product, Step
from rlrun.capture.graph import Call, View
from rlrun.capture.trees import leaves

Arguments = dict[str, Any]


def lower(call: Call) -> list[Step]:
    views = list(leaves([call.arguments, call.results], View))
    is_plain = all(view.dtype in C_TYPES and view.size for view in views) and "out" not in call.arguments
    if is_plain and call.name in ("convolution", "convolution_backward"):
        return lower_convolution(call) or [Foreign(call)]
    if is_plain and call.op.namespace == "aten" and isinstance(call.results, View):
        name = call.name.removesuffix("_")  # in place, the result is a view of the first argument
        arguments = {argument.name: argument.default_value for argument in call.op._schema.arguments} | call.arguments
        if steps := _LOWERINGS.get(name, _elementwise)(name, arguments, call.results):
            return steps
    return [Foreign(call)]


def _elementwise(name: str, arguments: Arguments, out: View) -> list[Step] | None:
    dtype, known = out.dtype, formulas.ANY_TYPE
    if name in formulas.COMPARISONS:
        dtype, known = torch.result_type(_like(arguments["self"]), _like(arguments["other"])), formulas.COMPARISONS
    elif dtype.is_floating_point:
        known = known | formulas.REAL_ONLY
    elif dtype == torch.bool:
        known = known | formulas.BOOL_ONLY
    if name not in known or arguments.get("rounding_mode"):
        return None
    if name == "clamp":
        arguments |= {key: bound for key, bound in (("min", -math.inf), ("max", math.inf)) if arguments[key] is None}
    keys = list(dict.fromkeys(re.findall(r"{(\w+)}", known[name])))
    if any(isinstance(arguments[key], int) and abs(arguments[key]) > 2**53 for key in keys):
        return None  # numbers travel as doubles
    operands = [x.broadcast(out.shape) if isinstance(x := arguments[key], View) else float(x) for key in keys]
    expression = known[name].format(**{key: f"{{{index}}}" for index, key in enumerate(keys)})
    return [Map(name, out, expression, operands, _c_type(dtype))]


def _product(name: str, arguments: Arguments, out: View) -> list[Step] | None:
    if out.dtype != torch.float32:
        return None
    if name == "mm":
        return [Product(out, arguments["self"], arguments["mat2"], None)]
    if arguments["beta"] != 1 or arguments["alpha"] != 1 or arguments["self"].buffer is out.buffer:
        return None
    return [Product(out, arguments["mat1"], arguments["mat2"], arguments["self"].broadcast(out.shape))]


def _sum(name: str, arguments: Arguments, out: View) -> list[Step] | None:
    source, dims = arguments["self"], _dims(arguments)
    kept = out.without(dims) if arguments.get("keepdim") else out
    line = _as_line(source, dims)
    others = [source.strides[dim] for dim, size in enumerate(source.shape) if dim not in dims and size >= 8]
    is_across_rows = 1 in others and out.dtype != torch.bfloat16
    if line is not None and not is_across_rows:
        return [Nest(f"{{0}} = total<{_c_type(out.dtype)}, {line}>(&{{1}});", [kept, source.without(dims)])]
    if out.dtype in (torch.bfloat16, torch.bool):
        return None
    strides = iter(kept.strides)
    spread = kept.laid_out(source.shape, tuple(0 if dim in dims else next(strides) for dim in range(len(source.shape))))
    return [Map("zero", out, "0", [], _c_type(out.dtype)), Nest("{0} += {1};", [spread, source])]


def _along_line(name: str, arguments: Arguments, out: View) -> list[Step] | None:
    source, dims = arguments["self"], _dims(arguments)
    if (line := _as_line(source, dims)) is None or arguments.get("ord", 2) != 2:
        return None
    kept = out.without(dims) if arguments["keepdim"] else out
    return [Nest(f"{{0}} = {name}<{_c_type(source.dtype)}, {line}>(&{{1}});", [kept, source.without(dims)])]


def _indexed(name: str, arguments: Arguments, out: View) -> list[Step] | None:
    table, index = arguments["self"], arguments["index"]
    if not table.shape or len(index.shape) != len(table.shape) or not table.dtype.is_floating_point:
        return None
    dim = arguments["dim"] % len(table.shape)
    line = f"{table.shape[dim]}, {table.strides[dim]}"
    starts = table.laid_out(index.shape, tuple(stride * (d != dim) for d, stride in enumerate(table.strides)))
    if name == "gather":
        return [Nest(f"{{0}} = gather<{line}>(&{{1}}, {{2}});", [out, starts, index])]
    source = arguments["src"].laid_out(index.shape, arguments["src"].strides)
    return [Nest(f"scatter_add<{line}>(&{{0}}, {{1}}, {{2}});", [starts, index, source])]


_LOWERINGS: dict[str, Callable[[str, Arguments, View], list[Step] | None]] = {
    "mm": _product,
    "addmm": _product,
    "sum": _sum,
    "amax": _along_line,
    "amin": _along_line,
    "argmax": _along_line,
    "linalg_vector_norm": _along_line,
    "gather": _indexed,
    "scatter_add": _indexed,
}


def _dims(arguments: Arguments) -> list[int]:
    """The dimensions that a reduction removes. None given means all."""
    rank, dim = len(arguments["self"].shape), arguments.get("dim")
    if dim is None or dim == [] or rank == 0:
        return list(range(rank))
    return sorted(each % rank for each in ([dim] if isinstance(dim, int) else dim))


def _as_line(view: View, dims: list[int]) -> str | None:
    """The length and the stride of these dimensions taken as one, if their elements are evenly spaced."""
    length, stride = 1, 1
    for dim in reversed(dims):
        if view.shape[dim] > 1:
            if length > 1 and view.strides[dim] != length * stride:
                return None
            length, stride = length * view.shape[dim], stride if length > 1 else view.strides[dim]
    return f"{length}, {stride}"


def _c_type(dtype: torch.dtype) -> str:
    return "float" if dtype == torch.bfloat16 else C_TYPES[dtype]


def _like(operand: Any) -> Any:
    return torch.empty((1,) * len(operand.shape), dtype=operand.dtype) if isinstance(operand, View) else operand
