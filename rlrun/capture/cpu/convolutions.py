"""Lowering convolutions to native/convolve.cpp, and joining them with what comes before and after."""

from __future__ import annotations

import dataclasses
from collections import Counter
from typing import Any

import torch

from rlrun.capture.cpu.steps import Convolution, Map, Step
from rlrun.capture.graph import Call, View
from rlrun.capture.trees import leaves

_CHANNELS_FIRST, _CHANNELS_LAST = (1, 2, 3), (2, 3, 1)
_TASKS = ("output", "weights", "input")


def lower_convolution(call: Call) -> list[Step] | None:
    """For fp32 in two dimensions, with no padding, dilation or groups, whose output has its channels last."""
    given = call.arguments
    source, weights, is_forward = given["input"], given["weight"], call.name == "convolution"
    output = call.results if is_forward else given["grad_output"]
    is_plain = not (given["transposed"] or any(given["padding"])) and {given["groups"], *given["dilation"]} == {1}
    is_fp32 = all(view.dtype == torch.float32 for view in leaves([given, call.results], View))
    if not (is_plain and is_fp32 and len(source.shape) == 4 and _layout(source) and _is_packed(output)):
        return None
    stride = given["stride"][0], given["stride"][-1]
    if is_forward:
        bias = given["bias"]
        return None if bias and bias.strides != (1,) else [Convolution("output", source, weights, bias, output, stride)]
    of_input, of_weights, of_bias = (
        view if wanted else None for view, wanted in zip(call.results, given["output_mask"], strict=True)
    )
    if (of_input and not _layout(of_input)) or (of_bias and not of_weights):
        return None
    steps: list[Step] = [Convolution("weights", source, of_weights, of_bias, output, stride)] if of_weights else []
    return steps + ([Convolution("input", of_input, weights, None, output, stride)] if of_input else [])


def join_convolutions(steps: list[Step]) -> list[Step]:
    """Read pixels as the bytes that they are, and apply a ReLU, or its gradient, before the result leaves the cache."""
    steps = list(steps)
    uses = Counter(view.buffer for step in steps for view in (*step.reads, *step.writes))
    writes = Counter(view.buffer for step in steps for view in step.writes)
    scalings = {step.out.buffer: step for step in steps if _scales_pixels(step) and isinstance(step, Map)}
    for index, step in enumerate(steps):
        if not isinstance(step, Convolution):
            continue
        scaling, source = scalings.get(step.input.buffer), step.input
        if scaling and writes[source.buffer] == 1 and source.size == scaling.out.size:
            pixels, divisor = scaling.reads[0], scaling.operands[1]
            if (source.shape[0], source.strides[0]) == (scaling.out.shape[0], scaling.out.strides[0]):
                assert isinstance(divisor, float)
                step.input, step.scale = (
                    pixels.laid_out(source.shape, pixels.strides[:1] + source.strides[1:]),
                    1 / divisor,
                )
        if step.task != "weights" and uses[step.writes[0].buffer] == 2:
            _take_in_activation(steps, index, step)
    return steps


def as_struct(step: Convolution) -> list[Any]:
    """The fields of prelude.h's Convolution, up to its scale."""
    (images, channels, height, width), (filters, _, *kernel) = step.input.shape, step.weights.shape
    planes, depth = (1, channels) if _layout(step.input) == _CHANNELS_LAST else (channels, 1)
    sizes = [images, step.input.strides[0], planes, height, width, depth, filters, *kernel, *step.stride]
    flags = [int(step.input.dtype == torch.uint8), int(step.relu)]
    return [_TASKS.index(step.task), *sizes, *step.output.shape[2:], *step.weights.strides, *flags]


def _take_in_activation(steps: list[Step], index: int, step: Convolution) -> None:
    result = step.writes[0]
    later = range(index + 1, len(steps))
    at = next((at for at in later if any(view.buffer is result.buffer for view in steps[at].reads)), index)
    user = steps[at]
    if not isinstance(user, Map) or user.out.buffer.kind != "temporary" or user.out.size != result.size:
        return
    whole = user.out.broadcast(user.out.shape)
    if any((view.strides, view.offset, view.dtype) != (whole.strides, 0, torch.float32) for view in user.reads):
        return
    if any(view.buffer is user.out.buffer for other in steps[:at] for view in (*other.reads, *other.writes)):
        return
    moved = dataclasses.replace(result, buffer=user.out.buffer)
    if step.task == "output" and user.name == "relu":
        step.output, step.relu = moved, True
    elif step.task == "input" and user.name == "threshold_backward" and user.operands[1] == 0.0:
        gate = user.reads[0]
        if gate.buffer is result.buffer or any(v.buffer is gate.buffer for s in steps[index:at] for v in s.writes):
            return
        step.input, step.gate = moved, gate
    else:
        return
    del steps[at]


def _scales_pixels(step: Step) -> bool:
    if not isinstance(step, Map) or step.name != "div" or not isinstance(step.operands[1], float):
        return False
    pixels, out = step.reads[0], step.out.broadcast(step.out.shape)
    is_given = pixels.dtype == torch.uint8 and pixels.buffer.kind == "argument"
    return is_given and pixels.strides[1:] == out.strides[1:] and step.operands[1] != 0


def _layout(view: View) -> tuple[int, ...] | None:
    """The order in which each image's dimensions lie in memory, if they lie with no gaps."""
    for order in (_CHANNELS_LAST, _CHANNELS_FIRST):
        step, fits = 1, True
        for dim in reversed(order):
            fits &= view.shape[dim] == 1 or view.strides[dim] == step
            step *= view.shape[dim]
        if fits:
            return order
    return None


def _is_packed(view: View) -> bool:
    return _layout(view) == _CHANNELS_LAST and (view.shape[0] == 1 or view.strides[0] * view.shape[0] == view.size)
