"""The part of LiteRT's table for functions of one number, and for softmax."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.litert_entries import Arguments, Builtin
from opsweep_cases.case import Case

_FLOAT = ("float32",)
_SAME_NAMES = ("floor", "ceil", "round", "sqrt", "exp", "log", "sin", "cos", "tanh", "relu", "hard_swish")


def _elu(case: Case) -> Arguments:
    if case.params["alpha"] != 1:
        raise Unsupported("ELU has an alpha of 1")
    return Arguments()


def _along_rows(case: Case) -> Arguments:
    if case.params["axis"] not in (-1, len(case.shapes[0]) - 1):
        raise Unsupported("SOFTMAX and LOG_SOFTMAX work along the last axis")
    return Arguments()


FUNCTIONS = {
    **{op: Builtin(op.upper(), _FLOAT) for op in _SAME_NAMES},
    "abs": Builtin("ABS", ("int32", "float32")),
    "neg": Builtin("NEG", ("int32", "int64", "float32")),
    "sign": Builtin("SIGN", ("int32", "float32", "float64")),
    "not": Builtin("LOGICAL_NOT", ("bool",)),
    "sigmoid": Builtin("LOGISTIC", _FLOAT),
    "elu": Builtin("ELU", _FLOAT, arguments=_elu),
    "leaky_relu": Builtin(
        "LEAKY_RELU",
        _FLOAT,
        "LeakyReluOptions",
        arguments=lambda case: Arguments(fields={"Alpha": case.params["alpha"]}),
    ),
    "gelu": Builtin(
        "GELU",
        _FLOAT,
        "GeluOptions",
        arguments=lambda case: Arguments(fields={"Approximate": case.params["approximate"] == "tanh"}),
    ),
    "softmax": Builtin("SOFTMAX", _FLOAT, "SoftmaxOptions", {"Beta": 1.0}, arguments=_along_rows),
    "log_softmax": Builtin("LOG_SOFTMAX", _FLOAT, arguments=_along_rows),
}
