"""Making the steps touch less memory: dropping unused ones, and joining others."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch

from rlrun.capture.cpu.joining import join_maps
from rlrun.capture.cpu.layers import join_convolutions
from rlrun.capture.cpu.steps import Foreign, Loop, Map, Product, Step, users_of
from rlrun.capture.cpu.views import columns, columns_read, may_overlap
from rlrun.capture.graph import Buffer, View
from rlrun.capture.trees import map_leaves


def optimize(steps: list[Step], results: list[View]) -> list[Step]:
    wanted = {view.buffer for view in results}
    steps = _drop_unused(join_convolutions(_drop_unused(steps, wanted)), wanted)
    steps = _finish_products(_narrow_products(steps, wanted))
    steps = join_maps(_widen_flags(_skip_copies(steps, wanted), wanted))
    loaded = wanted | {view.buffer for step in steps for view in step.reads}
    for loop in (step for step in steps if isinstance(step, Loop)):
        for index, step in enumerate(loop.maps):
            is_overwritten = any(later.out == step.out for later in loop.maps[index + 1 :])
            step.stored = not is_overwritten and (step.out.buffer.kind != "temporary" or step.out.buffer in loaded)
    return [step for step in steps if not isinstance(step, Loop) or step.writes]


def _drop_unused(steps: list[Step], wanted: set[Buffer]) -> list[Step]:
    needed, kept = set(wanted), []
    for step in reversed(steps):
        if isinstance(step, Foreign) or any(v.buffer.kind != "temporary" or v.buffer in needed for v in step.writes):
            kept.append(step)
            needed.update(view.buffer for view in step.reads)
    return kept[::-1]


def _narrow_products(steps: list[Step], wanted: set[Buffer]) -> list[Step]:
    """Work out only the columns that are read: of a critic's input gradient, say, only the action's."""
    steps, users = list(steps), users_of(steps)
    for index, product in enumerate(steps):
        if not isinstance(product, Product) or (out := product.out).buffer.kind != "temporary" or out.buffer in wanted:
            continue
        width, others = out.shape[-1], [steps[each] for each in users[out.buffer] if each != index]
        read = [view for step in others for view in step.reads if view.buffer is out.buffer]
        is_only_read = all(view.buffer is not out.buffer for step in others for view in step.writes)
        is_in_rows = out.offset == 0 and out.strides[-1] == 1 and not any(each % width for each in out.strides[:-1])
        if not (is_only_read and is_in_rows and {view.dtype for view in read} == {out.dtype}):
            continue
        lows, highs = zip(*(columns_read(view, width) for view in read), strict=True)
        low, high = min(lows), max(highs)
        bias = product.bias and columns(product.bias, low, high)
        steps[index] = Product(columns(out, low, high), product.a, columns(product.b, low, high), bias)
    return steps


def _finish_products(steps: list[Step]) -> list[Step]:
    """Apply an activation, or its gradient, while the product that it follows is still in registers."""
    steps, users, done = list(steps), users_of(steps), set[int]()
    for index, product in enumerate(steps):
        if not isinstance(product, Product) or product.out.buffer.kind != "temporary":
            continue
        first, *later = users[product.out.buffer]
        if first != index or len(later) != 1 or not isinstance(user := steps[at := later[0]], Map):
            continue
        if user.out.dtype != torch.float32 or user.out.buffer.kind != "temporary" or users[user.out.buffer][0] != at:
            continue
        out, gate = product.out.broadcast(product.out.shape), None
        if user.name in ("relu", "tanh") and user.operands == [out]:
            activation = user.name
        elif user.name == "threshold_backward" and user.operands[1:] == [0.0, out]:
            activation, gate = "relu", user.reads[0]
        elif user.name == "tanh_backward" and user.operands[0] == out:
            activation, gate = "tanh", user.reads[1]
        else:
            continue
        if gate is not None:
            between = [view for each in users[gate.buffer] if index <= each < at for view in steps[each].writes]
            is_ready = all(view.buffer is not gate.buffer for view in between)
            if not is_ready or gate.dtype != torch.float32 or gate.strides != user.out.broadcast(out.shape).strides:
                continue
        steps[index] = dataclasses.replace(product, out=user.out, activation=activation, gate=gate)
        done.add(at)
    return [step for index, step in enumerate(steps) if index not in done]


def _skip_copies(steps: list[Step], wanted: set[Buffer]) -> list[Step]:
    """Have a temporary that is copied whole, as each gradient is, lie where its copy goes."""
    steps, users, done = list(steps), users_of(steps), set[int]()
    for at, step in enumerate(steps):
        if not isinstance(step, Map) or step.expression != "{0}" or not step.reads:
            continue
        source, out = step.reads[0], step.out.broadcast(step.out.shape)
        buffer, life = source.buffer, sorted(set(users[source.buffer]) - done)
        if buffer.kind != "temporary" or buffer in wanted or buffer is out.buffer or isinstance(steps[life[0]], Map):
            continue  # a map's copy costs nothing, as it joins the same loop
        if source.strides != out.strides or source.size * source.dtype.itemsize != buffer.size:
            continue
        others = {index for index in (*life, *users[out.buffer]) if life[0] <= index <= life[-1]} - done - {at}
        if source.dtype == out.dtype and all(_may_share(steps[index], index > at, buffer, out) for index in others):
            for index in others:
                steps[index] = _with_views(steps[index], buffer, out.buffer, out.offset, out.dtype)
            users[out.buffer] += life
            done.add(at)
    return [step for index, step in enumerate(steps) if index not in done]


def _may_share(step: Step, is_later: bool, buffer: Buffer, copy: View) -> bool:
    """Whether this step does the same if the buffer and its copy are one."""
    views = [*step.reads, *step.writes]
    if isinstance(step, Foreign) or any(view.buffer is buffer and view.dtype != copy.dtype for view in views):
        return False
    if is_later:
        return not any(view.buffer is buffer or may_overlap(view, copy) for view in step.writes)
    return not any(may_overlap(view, copy) for view in views)


def _widen_flags(steps: list[Step], wanted: set[Buffer]) -> list[Step]:
    """Store booleans that only maps use as wide as floats, so that a vector holds as many of either."""
    steps, users = list(steps), users_of(steps)
    flags = {step.out.buffer: None for step in steps if isinstance(step, Map) and step.out.dtype == torch.bool}
    for buffer in (each for each in flags if each.kind == "temporary" and each not in wanted):
        maps = {index: step for index in users[buffer] if isinstance(step := steps[index], Map)}
        types = {view.dtype for step in maps.values() for view in (step.out, *step.reads) if view.buffer is buffer}
        if maps.keys() == set(users[buffer]) and types == {torch.bool}:
            wide = dataclasses.replace(buffer, size=4 * buffer.size)
            for index, step in maps.items():
                expression = f"({step.expression}) != 0" if step.out.buffer is buffer else step.expression
                steps[index] = _with_views(
                    dataclasses.replace(step, expression=expression), buffer, wide, 0, torch.int32
                )
    return steps


def _with_views(step: Step, old: Buffer, new: Buffer, offset: int, dtype: torch.dtype) -> Step:
    def move(view: View) -> View:
        return View(new, dtype, offset + view.offset, view.shape, view.strides) if view.buffer is old else view

    fields: dict[str, Any] = map_leaves(move, vars(step), View)
    return type(step)(**fields)
