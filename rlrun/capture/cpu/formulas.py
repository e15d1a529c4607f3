"""Elementwise operators as C++, with their arguments named as in PyTorch's schemas. prelude.h has the functions.

To compile one more, add a line here, and a case to tests/capture/test_operators.py.
"""

COMPARISONS = {
    "eq": "{self} == {other}",
    "ne": "{self} != {other}",
    "lt": "{self} < {other}",
    "le": "{self} <= {other}",
    "gt": "{self} > {other}",
    "ge": "{self} >= {other}",
}

ANY_TYPE = {
    "_to_copy": "{self}",
    "clone": "{self}",
    "copy": "{src}",
    "fill": "{value}",
    "full": "{fill_value}",
    "full_like": "{fill_value}",
    "new_full": "{fill_value}",
    "scalar_tensor": "{s}",
    "zero": "0",
    "zeros": "0",
    "zeros_like": "0",
    "new_zeros": "0",
    "ones": "1",
    "ones_like": "1",
    "new_ones": "1",
    "add": "{self} + {alpha} * {other}",
    "sub": "{self} - {alpha} * {other}",
    "rsub": "{other} - {alpha} * {self}",
    "mul": "{self} * {other}",
    "neg": "-{self}",
    "abs": "{self} < 0 ? -{self} : {self}",
    "minimum": "lesser({self}, {other})",
    "maximum": "greater({self}, {other})",
    "clamp_min": "greater({self}, {min})",
    "clamp_max": "lesser({self}, {max})",
    "where": "{condition} != 0 ? {self} : {other}",
    "masked_fill": "{mask} != 0 ? {value} : {self}",
    "logical_and": "({self} != 0) & ({other} != 0)",
    "logical_or": "({self} != 0) | ({other} != 0)",
    "logical_not": "{self} == 0",
}

BOOL_ONLY = {
    "bitwise_and": "{self} & {other}",
    "bitwise_or": "{self} | {other}",
    "bitwise_not": "!{self}",
}

REAL_ONLY = {
    "div": "{self} / {other}",
    "reciprocal": "1 / {self}",
    "addcmul": "{self} + {value} * {tensor1} * {tensor2}",
    "addcdiv": "{self} + {value} * {tensor1} / {tensor2}",
    "lerp": "{weight} < 0.5f ? {self} + {weight} * ({end} - {self}) : {end} - (1 - {weight}) * ({end} - {self})",
    "clamp": "lesser(greater({self}, {min}), {max})",
    "sign": "({self} > 0 ? 1.f : 0.f) - ({self} < 0 ? 1.f : 0.f)",
    "sgn": "({self} > 0 ? 1.f : 0.f) - ({self} < 0 ? 1.f : 0.f)",
    "sqrt": "root({self})",
    "rsqrt": "1 / root({self})",
    "pow": "power({self}, {exponent})",
    "exp": "exponential({self})",
    "log": "logarithm({self})",
    "cos": "cosine({self})",
    "tanh": "hyperbolic_tangent({self})",
    "tanh_backward": "{grad_output} * (1 - {output} * {output})",
    "sigmoid": "1 / (1 + exponential(-{self}))",
    "sigmoid_backward": "{grad_output} * (1 - {output}) * {output}",
    "relu": "{self} < 0 ? 0 : {self}",
    "threshold_backward": "{self} <= {threshold} ? 0 : {grad_output}",
    "leaky_relu": "{self} > 0 ? {self} : {self} * {negative_slope}",
    "leaky_relu_backward": "{self} > 0 ? {grad_output} : {grad_output} * {negative_slope}",
}
