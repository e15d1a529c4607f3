"""Making the steps touch less memory: dropping unused ones, joining others, and sharing space between temporaries."""

from __future__ import annotations

import dataclasses
from collections import Counter

import torch

from rlrun.capture.cpu.convolutions import join_convolutions
from rlrun.capture.cpu.steps import Foreign, Loop, Map, Product, Step
from rlrun.capture.graph import Buffer, View

ALIGNMENT = 64


def optimize(steps: list[Step], results: list[View]) -> list[Step]:
    wanted = {view.buffer for view in results}
    steps = _drop_unused(join_convolutions(_drop_unused(steps, wanted)), wanted)
    steps = _join_maps(_finish_products(steps))
    loaded = wanted | {view.buffer for step in steps for view in step.reads}
    for loop in (step for step in steps if isinstance(step, Loop)):
        for index, step in enumerate(loop.maps):
            is_overwritten = any(later.out == step.out for later in loop.maps[index + 1 :])
            step.stored = not is_overwritten and (step.out.buffer.kind != "temporary" or step.out.buffer in loaded)
    return steps


def place(steps: list[Step], results: list[View]) -> tuple[dict[Buffer, int], int]:
    """An offset for each temporary, such that no two in use at once overlap, and the bytes that all of them need."""
    uses = [[*step.reads, *step.writes] for step in steps] + [results]
    last = {view.buffer: index for index, views in enumerate(uses) for view in views}
    offsets: dict[Buffer, int] = {}
    in_use: list[Buffer] = []
    for index, views in enumerate(uses):
        in_use = [buffer for buffer in in_use if last[buffer] >= index]
        for buffer in (view.buffer for view in views):
            if buffer.kind == "temporary" and buffer not in offsets:
                start = 0
                for other in sorted(in_use, key=offsets.__getitem__):
                    if start + buffer.size <= offsets[other]:
                        break
                    start = max(start, offsets[other] + other.size + -other.size % ALIGNMENT)  # it may be empty
                offsets[buffer] = start
                in_use.append(buffer)
    return offsets, max((offset + buffer.size for buffer, offset in offsets.items()), default=0)


def _drop_unused(steps: list[Step], wanted: set[Buffer]) -> list[Step]:
    needed, kept = set(wanted), []
    for step in reversed(steps):
        if isinstance(step, Foreign) or any(v.buffer.kind != "temporary" or v.buffer in needed for v in step.writes):
            kept.append(step)
            needed.update(view.buffer for view in step.reads)
    return kept[::-1]


def _finish_products(steps: list[Step]) -> list[Step]:
    """Apply a ReLU, or its gradient, while the product that it follows is still in registers."""
    steps = list(steps)
    uses = Counter(view.buffer for step in steps for view in (*step.reads, *step.writes))
    for index, product in enumerate(steps):
        if not isinstance(product, Product) or uses[product.out.buffer] != 2:
            continue
        out = product.out.broadcast(product.out.shape)
        at = next((at for at in range(index + 1, len(steps)) if out in steps[at].reads), index)
        user = steps[at]
        if not isinstance(user, Map) or user.out.dtype != torch.float32 or user.out.buffer.kind != "temporary":
            continue
        if any(view.buffer is user.out.buffer for step in steps[:at] for view in (*step.reads, *step.writes)):
            continue
        if user.name == "relu":
            steps[index] = dataclasses.replace(product, out=user.out, relu=True)
        elif user.name == "threshold_backward" and user.operands[1:] == [0.0, out]:
            gate = user.reads[0]
            is_ready = all(view.buffer is not gate.buffer for step in steps[index:at] for view in step.writes)
            if not is_ready or gate.dtype != torch.float32 or gate.strides != user.out.strides:
                continue
            steps[index] = dataclasses.replace(product, out=user.out, gate=gate)
        else:
            continue
        del steps[at]
    return steps


def _join_maps(steps: list[Step]) -> list[Step]:
    joined: list[Step] = []
    for step in steps:
        if not isinstance(step, Map):
            joined.append(step)
            continue
        ones = [dim for dim, size in enumerate(step.out.shape) if size == 1]
        operands = [operand.without(ones) if isinstance(operand, View) else operand for operand in step.operands]
        step = dataclasses.replace(step, out=step.out.without(ones), operands=operands)
        if joined and isinstance(loop := joined[-1], Loop) and _can_share_loop([*loop.maps, step]):
            loop.maps.append(step)
        else:
            joined.append(Loop([step]))
    return joined


def _can_share_loop(maps: list[Map]) -> bool:
    """Each pass of the loop must touch only its own element of whatever the loop writes."""
    written = {step.out.buffer: step.out for step in maps}
    views = [view for step in maps for view in (step.out, *step.reads)]
    return maps[0].out.shape == maps[-1].out.shape and all(written.get(view.buffer, view) == view for view in views)
