"""The few kinds of work that a program is made of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import torch

from rlrun.capture.graph import Call, View
from rlrun.capture.trees import leaves

C_TYPES = {
    torch.float32: "float",
    torch.float64: "double",
    torch.bfloat16: "bf16",
    torch.int64: "i64",
    torch.int32: "int",
    torch.int16: "short",
    torch.uint8: "unsigned char",
    torch.bool: "bool",
}


@dataclass
class Map:
    """out = expression(operands), element by element. Views are already broadcast to the shape of `out`."""

    name: str
    out: View
    expression: str  # C++, with {0}, {1}, ... for the operands
    operands: list[View | float]
    c_type: str  # what the operands are converted to first
    stored: bool = True  # False if only later maps of the same loop read it

    @property
    def reads(self) -> list[View]:
        return list(leaves(self.operands, View))

    @property
    def writes(self) -> list[View]:
        return [self.out]


@dataclass
class Loop:
    """Maps of one shape, done in one pass."""

    maps: list[Map]

    @property
    def reads(self) -> list[View]:
        """What comes from memory, rather than from an earlier map."""
        return [v for i, step in enumerate(self.maps) for v in step.reads if all(v != m.out for m in self.maps[:i])]

    @property
    def writes(self) -> list[View]:
        return [step.out for step in self.maps if step.stored]


@dataclass
class Nest:
    """A statement for each index of `views`, which share a shape, in order. It writes through the first of them.

    The statement may take an element's address and walk from there, as sums and gathers do.
    """

    statement: str
    views: list[View]

    @property
    def reads(self) -> list[View]:
        return self.views

    @property
    def writes(self) -> list[View]:
        return self.views[:1]


@dataclass
class Product:
    """out = a @ b + bias; then optionally a ReLU, or its gradient: zero wherever `gate` is not positive."""

    out: View
    a: View
    b: View
    bias: View | None
    relu: bool = False
    gate: View | None = None

    @property
    def reads(self) -> list[View]:
        return list(leaves([self.a, self.b, self.bias, self.gate], View))

    @property
    def writes(self) -> list[View]:
        return [self.out]


@dataclass
class Convolution:
    """One of the three products of a layer. For a gradient, `output` holds the output's, and `task` names the result.

    Then optionally a ReLU on the output, or on the input's gradient, zero wherever `gate` is not positive.
    """

    task: Literal["output", "weights", "input"]
    input: View
    weights: View
    bias: View | None
    output: View
    stride: tuple[int, int]
    scale: float = 1.0  # of the input
    relu: bool = False
    gate: View | None = None

    @property
    def reads(self) -> list[View]:
        views = leaves([self.input, self.weights, self.bias, self.output, self.gate], View)
        return [view for view in views if view not in self.writes]

    @property
    def writes(self) -> list[View]:
        return list(leaves([self.weights, self.bias] if self.task == "weights" else getattr(self, self.task), View))


@dataclass
class Foreign:
    """An operator that PyTorch runs. It may write to any of its arguments."""

    call: Call

    @property
    def reads(self) -> list[View]:
        return list(leaves(self.call.arguments, View))

    @property
    def writes(self) -> list[View]:
        return [*leaves(self.call.results, View), *self.reads]


Step = Map | Loop | Nest | Product | Convolution | Foreign
