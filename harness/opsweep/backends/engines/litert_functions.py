"""The part of LiteRT's table for functions of one number, and for softmax."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.litert_entries import Arguments, Builtin
from opsweep_cases.case import Case

_FLOAT = ("float32",)
_NARROW_TOO = (*_FLOAT, "float16", "bfloat16")


def _elu(case: Case) -> Arguments:
    if case.params["alpha"] != 1:
        raise Unsupported("ELU has an alpha of 1")
    return Arguments()


def _along_rows(case: Case) -> Arguments:
    if case.params["axis"] not in (-1, len(case.shapes[0]) - 1):
        raise Unsupported("SOFTMAX and LOG_SOFTMAX work along the last axis")
    return Arguments()


FUNCTIONS = {
    "exp": Builtin("EXP", _FLOAT),
    **{op: Builtin(op.upper(), _NARROW_TOO) for op in ("floor", "round", "tanh")},
    **{
        op: Builtin(op.upper(), _FLOAT, has_float16_in_xnnpack=True)
        for op in ("ceil", "sqrt", "log", "sin", "cos", "hard_swish")
    },
    "relu": Builtin("RELU", ("int8", "float32"), has_float16_in_xnnpack=True),
    "abs": Builtin("ABS", ("int16", "int32", "float32"), has_float16_in_xnnpack=True),
    "neg": Builtin("NEG", ("int8", "int16", "int32", "int64", *_NARROW_TOO)),
    "sign": Builtin("SIGN", ("int32", "float32", "float64")),
    "not": Builtin("LOGICAL_NOT", ("bool",)),
    "sigmoid": Builtin("LOGISTIC", _NARROW_TOO),
    "elu": Builtin("ELU", _FLOAT, has_float16_in_xnnpack=True, arguments=_elu),
    "leaky_relu": Builtin(
        "LEAKY_RELU",
        _FLOAT,
        "LeakyReluOptions",
        has_float16_in_xnnpack=True,
        arguments=lambda case: Arguments(fields={"Alpha": case.params["alpha"]}),
    ),
    "gelu": Builtin(
        "GELU",
        _FLOAT,
        "GeluOptions",
        has_float16_in_xnnpack=True,
        arguments=lambda case: Arguments(fields={"Approximate": case.params["approximate"] == "tanh"}),
    ),
    "softmax": Builtin(
        "SOFTMAX", _FLOAT, "SoftmaxOptions", {"Beta": 1.0}, has_float16_in_xnnpack=True, arguments=_along_rows
    ),
    "log_softmax": Builtin("LOG_SOFTMAX", _FLOAT, arguments=_along_rows),
}
