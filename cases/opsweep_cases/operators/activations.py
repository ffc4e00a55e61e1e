"""Activation functions."""

from functools import partial

from opsweep_cases.dtypes import FLOATS
from opsweep_cases.function import Function, scaled
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Choice, Float, float32

# Ordinary data stays where each function still bends.
_BENDING = partial(scaled, lowest=1 / 8)
_ALPHAS = ({"alpha": 0.25}, {"alpha": 2.0})


def _floats(**defaults: float) -> tuple[Float, ...]:
    return tuple(Float(name, default=float32(value)) for name, value in defaults.items())


class _Activation(Function):
    kind = "activations"


BY_NAME = by_name(
    _Activation("relu", "Relu", (9, 13), dtypes=(*FLOATS, "int8", "int16", "int32", "int64")),
    # A slope above 1, or below 0, shows a kernel that takes the larger of x and alpha * x.
    _Activation(
        "leaky_relu", "LeakyRelu", parameters=_floats(alpha=0.01), settings=(*_ALPHAS, {"alpha": -0.5})
    ),
    _Activation("elu", "Elu", (9, 22), ordinary=_BENDING, parameters=_floats(alpha=1), settings=_ALPHAS),
    _Activation(
        "selu",
        "Selu",
        (9, 22),
        ordinary=_BENDING,
        parameters=_floats(alpha=1.67326319217681884765625, gamma=1.05070102214813232421875),
        settings=({"alpha": 2.0, "gamma": 3.0}, {"gamma": 0.5}),
    ),
    _Activation("celu", "Celu", (), ordinary=_BENDING, parameters=_floats(alpha=1), settings=_ALPHAS),
    _Activation("sigmoid", "Sigmoid", ordinary=partial(scaled, lowest=1 / 4)),
    _Activation(
        "hard_sigmoid",
        "HardSigmoid",
        (9, 22),
        ordinary=partial(scaled, lowest=1 / 4),
        parameters=_floats(alpha=0.2, beta=0.5),
        settings=({"alpha": float32(1 / 6)}, {"alpha": 0.5, "beta": 0.25}),
    ),
    _Activation("hard_swish", "HardSwish", (22,), ordinary=partial(scaled, lowest=1 / 4)),
    _Activation("softplus", "Softplus", (9, 22), ordinary=_BENDING),
    _Activation("softsign", "Softsign", (9, 22)),
    _Activation(
        "gelu",
        "Gelu",
        (),
        ordinary=partial(scaled, lowest=1 / 4),
        parameters=(Choice("approximate", ("none", "tanh"), default="none"),),
        settings=({"approximate": "tanh"},),
        first_opset=20,
    ),
    _Activation("mish", "Mish", (22,), ordinary=_BENDING),
)
