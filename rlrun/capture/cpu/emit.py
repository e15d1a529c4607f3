"""Writing steps as C++.

Shapes are written into the code. Addresses and numbers are not, so another seed or rate gives the same text.
"""

from __future__ import annotations

import math

from rlrun.capture.cpu.convolutions import as_struct
from rlrun.capture.cpu.steps import C_TYPES, Convolution, Loop, Nest, Product, Step
from rlrun.capture.graph import Buffer, View

PARALLEL_ELEMENTS = 2**15  # below this, waking another thread costs more than it saves


class Emitter:
    """Each part becomes `extern "C" void partN(const Frame*)`. prelude.h describes the frame."""

    def __init__(self, pointers: list[Buffer], offsets: dict[Buffer, int]) -> None:
        self.numbers: list[float] = []
        self._bases = {buffer: f"at(frame, {index}, repeat)" for index, buffer in enumerate(pointers)}
        self._bases |= {buffer: f"frame->scratch + {offset}" for buffer, offset in offsets.items()}
        self._functions: dict[str, str] = {}  # by their text, since many loops differ only in their addresses
        self._parts: list[str] = []

    def add_part(self, steps: list[Step]) -> str:
        calls = "".join(f"    {self._call(step)};\n" for step in steps)
        name = f"part{len(self._parts)}"
        self._parts.append(
            f'extern "C" void {name}(const Frame* frame) {{\n  const FlushDenormals flush;\n'
            f"  for (i64 repeat = 0; repeat < frame->repeats; ++repeat) {{\n{calls}  }}\n}}\n"
        )
        return name

    def source(self) -> str:
        functions = [f"static __attribute__((noinline)) void {name}{text}\n" for text, name in self._functions.items()]
        return "\n".join([*functions, *self._parts])

    def _call(self, step: Step) -> str:
        if isinstance(step, Product):
            (m, k), n = step.a.shape, step.b.shape[1]
            matrices = ", ".join(map(self._matrix, (step.out, step.a, step.b, step.bias, step.gate)))
            return f"frame->multiply({{{m}, {n}, {k}, {matrices}, {int(step.relu)}}}, frame->threads)"
        if isinstance(step, Convolution):
            views = step.input, step.weights, step.bias, step.output, step.gate
            fields = [*as_struct(step), self._number(step.scale), *(self._pointer(v) if v else 0 for v in views)]
            return f"frame->convolve({{{', '.join(map(str, fields))}}}, frame->multiply, frame->threads)"
        if isinstance(step, Nest):
            statement = step.statement.format(*(f"p{index}[@{index}]" for index in range(len(step.views))))
            return self._function(step.views, [], [statement], independent=False)
        assert isinstance(step, Loop)
        return self._loop(step)

    def _loop(self, loop: Loop) -> str:
        views = list(dict.fromkeys([*loop.writes, *loop.reads]))
        values: dict[View, str] = {}
        numbers: list[tuple[str, float]] = []
        lines = []
        for view in dict.fromkeys(loop.reads):
            index = views.index(view)
            values[view] = f"x{index}"
            lines.append(f"const auto x{index} = p{index}[@{index}];")
        for position, step in enumerate(loop.maps):
            operands = []
            for operand in step.operands:
                if isinstance(operand, View):
                    operands.append(f"(({step.c_type}){values[operand]})")
                else:
                    operands.append(f"c{len(numbers)}")
                    numbers.append((step.c_type, operand))
            c_type, values[step.out] = C_TYPES[step.out.dtype], f"y{position}"
            lines.append(f"const {c_type} y{position} = ({c_type})({step.expression.format(*operands)});")
            if step.stored:
                index = views.index(step.out)
                lines.append(f"p{index}[@{index}] = y{position};")
        return self._function(views, numbers, lines, independent=True) if loop.writes else ""

    def _function(
        self, views: list[View], numbers: list[tuple[str, float]], lines: list[str], independent: bool
    ) -> str:
        """In `lines`, @N stands for the position in the Nth view."""
        axes, body = _axes(views, independent), "\n    ".join(lines)
        for index in reversed(range(len(views))):
            terms = [f"i{depth} * {strides[index]}" for depth, (_, strides) in enumerate(axes) if strides[index]]
            body = body.replace(f"@{index}", " + ".join(terms) or "0")
        loops = [f"for (i64 i{depth} = 0; i{depth} < {size}; ++i{depth})" for depth, (size, _) in enumerate(axes)]
        code = "{\n    " + body + "\n  }"
        if axes and (independent or (axes[-1][1][0] == 1 and "&" not in body)):
            loops[-1] = f"SIMD {loops[-1]}"
        if independent and math.prod(size for size, _ in axes) >= PARALLEL_ELEMENTS:
            loops[0] = f"SHARED_SIMD {loops[0].removeprefix('SIMD ')}" if len(loops) == 1 else f"SHARED {loops[0]}"
            code = f"THREADS {{ const FlushDenormals flush; {' '.join(loops)} {code} }}"
        else:
            code = " ".join([*loops, code])
        parameters = [f"{C_TYPES[view.dtype]}* p{index}" for index, view in enumerate(views)]
        parameters += [f"const {c_type} c{index}" for index, (c_type, _) in enumerate(numbers)]
        text = f"({', '.join(parameters)}, const int threads) {{\n  {code}\n}}"
        arguments = [*map(self._pointer, views), *(self._number(value) for _, value in numbers), "frame->threads"]
        return f"{self._functions.setdefault(text, f'loop{len(self._functions)}')}({', '.join(arguments)})"

    def _pointer(self, view: View) -> str:
        return f"({C_TYPES[view.dtype]}*)({self._bases[view.buffer]}) + {view.offset}"

    def _matrix(self, view: View | None) -> str:
        return "{}" if view is None else f"{{{self._pointer(view)}, {view.strides[0]}, {view.strides[1]}}}"

    def _number(self, value: float) -> str:
        self.numbers.append(value)
        return f"frame->numbers[{len(self.numbers) - 1}]"


def _axes(views: list[View], independent: bool) -> list[tuple[int, list[int]]]:
    """The loops, outermost first, as a length and each view's stride. They follow memory, and are as few as can be."""
    axes = [(size, [view.strides[dim] for view in views]) for dim, size in enumerate(views[0].shape) if size > 1]
    axes.sort(key=lambda axis: -axis[1][0 if independent else -1])
    merged: list[tuple[int, list[int]]] = []
    for size, strides in axes:
        if merged and merged[-1][1] == [stride * size for stride in strides]:
            size *= merged.pop()[0]
        merged.append((size, strides))
    if independent and merged and merged[-1][0] < 8:  # too short to fill a vector
        merged.sort(key=lambda axis: axis[0])
    return merged
