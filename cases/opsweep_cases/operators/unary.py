"""Functions of one number. Ordinary data lies inside each one's domain."""

from functools import partial

from opsweep_cases.case import Signature
from opsweep_cases.definition import Values
from opsweep_cases.dtypes import INTEGERS, NUMBERS
from opsweep_cases.function import Function, often_special, often_zero, scaled
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Flag

_POSITIVE, _BELOW_ONE = partial(scaled, is_positive=True), partial(scaled, lowest=1 / 16)
_NEAR_ONE = partial(scaled, lowest=1 / 8)
_SIGNED = tuple(name for name in NUMBERS if not name.startswith("uint"))


class _Unary(Function):
    kind = "unary"


class _Test(_Unary):
    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "bool"


BY_NAME = by_name(
    _Unary("abs", "Abs", dtypes=NUMBERS),
    _Unary("neg", "Neg", dtypes=_SIGNED),
    _Unary("sign", "Sign", dtypes=NUMBERS, ordinary=often_zero),
    _Unary("floor", "Floor"),
    _Unary("ceil", "Ceil"),
    _Unary("round", "Round", (11, 22), first_opset=11),
    _Unary("sqrt", "Sqrt", ordinary=_POSITIVE),
    _Unary("reciprocal", "Reciprocal"),
    _Unary("exp", "Exp"),
    _Unary("log", "Log", ordinary=_POSITIVE),
    *(_Unary(name, name.title(), (9, 22)) for name in ("sin", "cos", "tan")),
    *(_Unary(name, name.title(), (9, 22), ordinary=_BELOW_ONE) for name in ("asin", "acos")),
    *(_Unary(name, name.title(), (9, 22)) for name in ("atan", "sinh", "cosh")),
    _Unary("tanh", "Tanh", ordinary=_NEAR_ONE),
    _Unary("asinh", "Asinh", (9, 22)),
    _Unary("acosh", "Acosh", (9, 22), ordinary=partial(scaled, lowest=2, is_positive=True)),
    _Unary("atanh", "Atanh", (9, 22), ordinary=_BELOW_ONE),
    _Unary("erf", "Erf", ordinary=_NEAR_ONE),
    _Test("is_nan", "IsNaN", (9, 20), ordinary=often_special),
    _Test(
        "is_inf",
        "IsInf",
        (20,),
        ordinary=often_special,
        parameters=(Flag("detect_negative", default=1), Flag("detect_positive", default=1)),
        settings=({"detect_negative": 0}, {"detect_positive": 0}),
    ),
    _Unary("not", "Not", (), dtypes=("bool",)),
    _Unary("bitwise_not", "BitwiseNot", (), dtypes=INTEGERS),
)
