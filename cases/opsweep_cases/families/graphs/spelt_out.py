"""Functions as exporters spell them, right and with one change: catches a matcher that checks too little.

It is for LayerNormFusion, SimplifiedLayerNormFusion, GeluFusion, FastGeluFusion, QuickGeluFusion and
SkipLayerNormFusion; for MVNFusion, RMSFusion, SwishFusion, HSwishFusion, HSigmoidFusion, SoftmaxFusion,
MishFusion, NormalizeL2Fusion, PReluFusion, LeakyReluFusion and SDPAFusion; and for OpenCV's subgraphs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from math import pi, sqrt

from opsweep_cases.case import require
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import Step, extent
from opsweep_cases.graphs.tensors import Change, Tensor, in_order, node, node_with, rebuilt, with_param
from opsweep_cases.parameters import float32

FAMILY = Family()


def _by(op: str, x: Tensor, value: float) -> Tensor:
    return node(op, x, x.constant((), value))


def _mean(x: Tensor) -> Tensor:
    return node("reduce_mean", x, axes=(-1,))


def _scaled(x: Tensor, has_bias: bool) -> Tensor:
    y = node("mul", x, x.constant((extent(x, -1),)))
    return node("add", y, x.constant(x.shape[-1:])) if has_bias else y


def _over_root_mean_square(x: Tensor, form: int) -> Tensor:
    """An epsilon this large shows where it is added."""
    squares = node("mul", x, x) if form == 1 else _by("pow", x, 2)
    root = node("sqrt", _by("add", _mean(squares), 0.125))
    return node("mul", x, node("div", x.constant((), 1), root)) if form == 2 else node("div", x, root)


def _layer_norm(x: Tensor, form: int) -> Tensor:
    y = _over_root_mean_square(node("sub", x, _mean(x)), form)
    return _scaled(y, True) if form < 3 else y


def _gelu(x: Tensor, form: int) -> Tensor:
    gate = _by("add", node("erf", _by("mul", x, sqrt(0.5)) if form == 3 else _by("div", x, sqrt(2))), 1)
    return _gated_by_half(x, gate, form)


def _tanh_gelu(x: Tensor, form: int) -> Tensor:
    if form == 3:
        square = _by("add", node("mul", _by("mul", x, 0.044715), x), 1)
        inner = node("mul", _by("mul", x, sqrt(2 / pi)), square)
    else:
        inner = _by("mul", node("add", x, _by("mul", _by("pow", x, 3), 0.044715)), sqrt(2 / pi))
    return _gated_by_half(x, _by("add", node("tanh", inner), 1), form)


def _gated_by_half(x: Tensor, gate: Tensor, form: int) -> Tensor:
    if form == 1:
        return _by("mul", node("mul", x, gate), 0.5)
    return node("mul", x, _by("mul", gate, 0.5)) if form == 2 else node("mul", _by("mul", x, 0.5), gate)


def _silu(x: Tensor, form: int) -> Tensor:
    inner = _by("mul", x, 1.702) if form % 2 else x
    if form < 2:
        return node("mul", x, node("sigmoid", inner))
    return node("div", x, _by("add", node("exp", node("neg", inner)), 1))


def _softmax(x: Tensor, form: int) -> Tensor:
    shifted = node("sub", x, node("reduce_max", x, axes=(-1,))) if form % 2 else x
    total = node("reduce_sum", terms := node("exp", shifted), axes=(-1,))
    return node("div", terms, total) if form < 2 else node("sub", shifted, node("log", total))


def _hard_gate(x: Tensor, form: int) -> Tensor:
    moved = _by("add", x, 3)
    return _by("min", node("relu", moved), 6) if form % 2 else steps.clip(moved, 0, 6)


def _sixth(x: Tensor, form: int) -> Tensor:
    return _by("div", x, 6) if form < 2 else _by("mul", x, 1 / 6)


def _hard_swish(x: Tensor, form: int) -> Tensor:
    """Its bends lie outside the ordinary data, so that is stretched."""
    x = _by("mul", x, 2.5)
    return _sixth(node("mul", x, _hard_gate(x, form)), form)


def _hard_sigmoid(x: Tensor, form: int) -> Tensor:
    x = _by("mul", x, 2.5)
    if form == 3:
        return node("mul", x, node("hard_sigmoid", x, alpha=float32(1 / 6)))
    return _sixth(_hard_gate(x, form), form)


def _mish(x: Tensor, form: int) -> Tensor:
    soft = node("softplus", x) if form % 2 else node("log", _by("add", node("exp", x), 1))
    return node("mul", x, node("tanh", soft)) if form < 2 else soft


def _l2_norm(x: Tensor, form: int) -> Tensor:
    if form < 2:
        return node(
            "div",
            x,
            node("sqrt", _by(("add", "max")[form], node("reduce_sum", _by("pow", x, 2), axes=(-1,)), 2)),
        )
    length = node("reduce_l2", x, axes=(-1,))
    return node("div", x, steps.clip(length, 2, None) if form == 2 else length)


def _leaky(x: Tensor, form: int) -> Tensor:
    if form < 2:
        return node("max", x, _by("mul", x, (0.25, 0.75)[form]))
    below = _by("mul", node("relu", node("neg", x)), 0.25 if form == 2 else -0.25)
    return node("sub" if form == 2 else "add", node("relu", x), below)


def _attention(x: Tensor, form: int) -> Tensor:
    scores = node("matmul", x, steps.swapped(x.fed()))
    scores = _by("div", scores, 2) if form % 2 else _by("mul", scores, 0.5)
    scores = node("add", scores, x.fed((1,) * (x.rank - 1) + scores.shape[-1:])) if form > 1 else scores
    return node("matmul", node("softmax", scores), x.fed())


def _skip_norm(x: Tensor, form: int) -> Tensor:
    total = node("add", steps.with_operand(x, "add", -1) if form % 2 else x, x.fed(x.shape[form // 2 :]))
    return steps.normalised(total, "layer_normalization")


_FUNCTIONS: Sequence[Callable[[Tensor, int], Tensor]] = (
    *(_layer_norm, _gelu, _tanh_gelu, _silu, _softmax, _hard_swish, _hard_sigmoid, _mish, _l2_norm, _leaky),
    *(_attention, _skip_norm, lambda x, form: _scaled(_over_root_mean_square(x, form), form == 3)),
)
_OTHER_OPS = {
    "add": "sub",
    "sub": "add",
    "mul": "add",
    "div": "mul",
    "max": "min",
    "reduce_mean": "reduce_sum",
}
_OTHER_SLOPES = (("alpha", float32(0.2)), ("beta", 0.25))
_MOST_CHANGES = 64


def _changes(y: Tensor) -> Iterator[Mapping[Tensor, Change]]:
    for each in in_order([y]):
        yield from ({each: partial(_becoming, other)} for other in _other_inputs(each))
        if len(set(each.operands)) == 2:
            yield {each: lambda old, operands: node_with(old.op, operands[::-1], old.params)}
            for at in (at for at in (0, 1) if not each.operands[at].is_constant):
                yield {each: partial(_with_stranger, at)}
        if each.op in _OTHER_OPS:
            yield {each: lambda old, operands: node_with(_OTHER_OPS[old.op], operands, old.params)}
        for name, value in (
            ("axes", (-2,)),
            ("axes", (-2, -1)),
            ("keepdims", 0),
            ("axis", -2),
            *_OTHER_SLOPES,
        ):
            if name in each.params:
                yield {each: partial(with_param, name, value)}
    reductions = [each for each in in_order([y]) if "axes" in each.params]
    for axes in ((-2,), (-2, -1), (0,), (0, -1), (y.rank - 1,)) if reductions else ():
        yield dict.fromkeys(reductions, partial(with_param, "axes", axes))


def _other_inputs(given: Tensor) -> Iterator[Tensor]:
    if given.literal:
        value = float(given.literal[0])
        # One that is only near shows a matcher's tolerance.
        yield from (
            given.constant((), other) for other in (2 * value, value * 1.01, -value) if other != value
        )
        yield from (given.constant((3,), (value, value, 2 * value)), given.constant((1,) * 5, value))
    elif given.is_constant and not given.op:
        yield from (given.constant(shape) for shape in ((*given.shape, 1), (1,), (1, 1, *given.shape)))
    if given.is_constant and not given.op:
        yield given.fed()


def _becoming(new: Tensor, old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    return new


def _with_stranger(at: int, old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    return node_with(old.op, [each.fed() if n == at else each for n, each in enumerate(operands)], old.params)


_FORMS = {"function": _FUNCTIONS, "form": range(4)}
_BEFORE: Sequence[Step] = (
    lambda x: x,
    steps.matmul,
    partial(steps.with_operand, op="add", axis=-1),
    steps.conv,
)


@FAMILY.pattern(52, 52, **_FORMS, before=_BEFORE[:1], x=fed((3, 3, 3)))
@FAMILY.pattern(
    16, 500, **_FORMS, before=_BEFORE, x=fed((2, 8), (1, 4, 3, 17), dtypes=("float32", "float16"))
)
def _right(x: Tensor, function: Callable[[Tensor, int], Tensor], form: int, before: Step) -> Tensor:
    return function(before(x), form)


@FAMILY.pattern(90, 2900, **_FORMS, change=range(_MOST_CHANGES), x=fed((3, 3, 3), (2, 3, 3, 3), (3, 3)))
def _nearly(x: Tensor, function: Callable[[Tensor, int], Tensor], form: int, change: int) -> Tensor:
    y = function(x, form)
    changes = next(islice(_changes(y), change, None), {})
    require(changes, "there are no more")
    return rebuilt([y], changes)[0]


@FAMILY.pattern(50, 50, function=_FUNCTIONS, form=(0, 3), turn=range(6))
def _with_another_number(function: Callable[[Tensor, int], Tensor], form: int, turn: int) -> Tensor:
    """Every depth has each number of a function changed, in turn."""
    y = function(Tensor((3, 3), "float32"), form)
    changes: list[Mapping[Tensor, Change]] = [
        {each: partial(with_param, *_OTHER_SLOPES[0])} for each in in_order([y]) if "alpha" in each.params
    ]
    for each in (each for each in in_order([y]) if each.literal and form == 0):
        changes.append({each: partial(_becoming, next(_other_inputs(each)))})
    require(turn < len(changes), "there are no more")
    return rebuilt([y], changes[turn])[0]


@FAMILY.pattern(16, 290, **_FORMS, middle=range(10), is_judged=(False, True), x=fed((2, 3, 4)))
def _with_a_middle_output(
    x: Tensor, function: Callable[[Tensor, int], Tensor], form: int, middle: int, is_judged: bool
) -> Sequence[Tensor]:
    *others, y = (each for each in in_order([function(x, form)]) if each.op)
    require(middle < len(others), "there are no more")
    return (others[middle], y) if is_judged else (y, others[middle])
