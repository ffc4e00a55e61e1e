"""The operators that only add and multiply, each with its terms taken as magnitudes.

Any regrouping of such nodes errs by a few roundings of that sum (Higham, Accuracy and Stability of Numerical
Algorithms, chapters 3 and 4). The sum grows with each operand, so it also bounds what an operand's error
does.
"""

from collections.abc import Callable, Sequence

import numpy as np

from opsweep_references.graphs.values import Node
from opsweep_references.reads import Array

Magnitude = Callable[[Node, Sequence[Array]], Array]

# The magnitudes of a cubic filter's weights add up to less than this, for a coefficient from -1 to 0.
_CUBIC_GAIN = 1.5


def _gemm(node: Node, sizes: Sequence[Array]) -> Array:
    return node.of(sizes, alpha=abs(node.params["alpha"]), beta=abs(node.params["beta"]))


def _resize(node: Node, sizes: Sequence[Array]) -> Array:
    if node.params["mode"] != "cubic":
        return node.of(sizes, extrapolation_value=0.0)
    gain = _CUBIC_GAIN * max(abs(node.params["cubic_coeff_a"]), 1)
    return np.full(node.shape, sizes[0].max(initial=0) * gain ** sizes[0].ndim)


_MAGNITUDES: dict[str, Magnitude] = {
    **dict.fromkeys(("add", "sub"), lambda node, sizes: np.add(*sizes)),
    "mul": lambda node, sizes: np.multiply(*sizes),
    "squared_diff": lambda node, sizes: np.square(np.add(*sizes)),
    "gemm": _gemm,
    "resize": _resize,
    **dict.fromkeys(("sum", "mean", "matmul", "conv", "conv_transpose", "cumsum"), Node.of),
    **dict.fromkeys(("average_pool", "global_average_pool"), Node.of),
    **{f"reduce_{name}": Node.of for name in ("sum", "mean", "prod", "l1", "sum_square")},
}


def magnitude_of(node: Node) -> Magnitude | None:
    return None if node.params.get("mode") == "nearest" else _MAGNITUDES.get(node.op)
