"""The part of torch's table for functions of one number, and for normalising."""

from opsweep.backend import Unsupported
from opsweep.backends.array_api_functions import FUNCTIONS as STANDARD
from opsweep.backends.engines.expressions import Table, with_params
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parameters import float32

_NN = "torch.nn.functional"


def _layer_norm(case: Case) -> str:
    row = case.shapes[0][case.params["axis"] :]
    if {*case.shapes[1:]} != {row}:
        raise Unsupported("the weights of torch's layer_norm have a row's shape")
    return f"{_NN}.layer_norm({{0}}, {row}, {{1}}, {'{2}' if case.shapes[2:] else None}, {{epsilon}})"


def _instance_norm(case: Case) -> str:
    if max(case.shapes[0][2:]) == 1:
        raise Unsupported("torch's instance_norm asks for more than one element in a channel")
    return f"{_NN}.instance_norm({{0}}, weight={{1}}, bias={{2}}, eps={{epsilon}})"


FUNCTIONS: Table = {
    **STANDARD,
    "erf": "torch.erf({0})",
    **{op: f"{_NN}.{op}({{0}})" for op in ("relu", "sigmoid", "softplus", "softsign", "mish")},
    **{op: f"{_NN}.{op}({{0}}, {{alpha}})" for op in ("leaky_relu", "elu", "celu")},
    "selu": with_params(f"{_NN}.selu({{0}})", **OPERATORS["selu"].params()),
    "hard_sigmoid": with_params(f"{_NN}.hardsigmoid({{0}})", alpha=float32(1 / 6), beta=0.5),
    "hard_swish": f"{_NN}.hardswish({{0}})",
    "gelu": f"{_NN}.gelu({{0}}, approximate='{{approximate}}')",
    **{op: with_params(f"torch.{op}({{0}}, {{axis}})", opset=13) for op in ("softmax", "log_softmax")},
    "layer_normalization": _layer_norm,
    "batch_normalization": f"{_NN}.batch_norm({{0}}, {{3}}, {{4}}, {{1}}, {{2}}, eps={{epsilon}})",
    "instance_normalization": _instance_norm,
}
