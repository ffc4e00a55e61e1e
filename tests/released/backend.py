"""A backend as one could be written against the first release, with its public names. It may not change.

It looks `case.op` up in a dict of that release's 22 operators, so any other would be an error.
"""

import numpy as np

from opsweep import Answer, Backend, Case, Convention, Fallback, Unavailable, Unsupported, parse_case

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def index_of(params):
    rows = zip(*(params[key] for key in ("begin", "end", "strides", *MASKS)), strict=True)
    for begin, end, stride, no_begin, no_end, ellipsis, new_axis, shrink in rows:
        if ellipsis or new_axis or shrink:
            yield ... if ellipsis else None if new_axis else begin
        else:
            yield slice(None if no_begin else begin, None if no_end else end, stride)


def strided_slice(case, x):
    return x[tuple(index_of(case.params))]


def chain(case, x, *others):
    for number, step in enumerate(case.params["steps"]):
        is_slice = step["op"] == "strided_slice"
        x = x[tuple(index_of(step))] if is_slice else OPERATORS[step["op"]](case, x, others[number])
    return x


def div(case, a, b):
    return a // b if a.dtype.kind in "iu" else a / b


def lacking(case, *inputs):
    raise Unsupported(f"{case.op} with {sorted(case.params)} is Arm's")


def ufunc(function):
    return lambda case, a, b: function(a, b)


OPERATORS = {
    "add": ufunc(np.add),
    "sub": ufunc(np.subtract),
    "mul": ufunc(np.multiply),
    "squared_diff": ufunc(lambda a, b: np.square(a - b)),
    "div": div,
    "pow": ufunc(np.power),
    "min": ufunc(np.minimum),
    "max": ufunc(np.maximum),
    "greater": ufunc(np.greater),
    "less": ufunc(np.less),
    "equal": ufunc(np.equal),
    "bitwise_and": ufunc(np.bitwise_and),
    "bitwise_or": ufunc(np.bitwise_or),
    "bitwise_xor": ufunc(np.bitwise_xor),
    "where": lambda case, condition, a, b: np.where(condition, a, b),
    "prelu": ufunc(lambda x, slope: np.where(x > 0, x, x * slope)),
    "strided_slice": strided_slice,
    "chain": chain,
    **dict.fromkeys(("pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct"), lacking),
}


class Released(Backend):
    device = "cpu"
    features = ("layouts",)
    conventions = (
        Convention("integer-division-floors", "NumPy's floor_divide", ops=("div", "chain")),
        Convention("pow-of-one-half-may-be-sqrt", "NumPy's power", ("pow",), ("float32", "float64"), 0),
    )

    def __init__(self, target="host"):
        if target == "absent":
            raise Unavailable("no such device")
        self.target = target

    def describe(self):
        return {"device": "NumPy", "driver": "none", "version": "1.0", "proof": "it has one device"}

    def run(self, case, inputs):
        assert isinstance(case, Case)
        assert parse_case(case.id) == case
        assert [(x.shape, x.dtype.name) for x in inputs] == list(zip(case.shapes, case.dtypes, strict=True))
        assert case.data in ("ordinary", "special", "edges", "near", "ties")
        variant = case.variant
        assert not any((variant.constants, variant.runtime_bounds, variant.after, variant.axes))
        assert variant.alias is None
        assert len(variant.layouts) in (0, len(inputs))
        if self.target != "host":
            raise Fallback("it ran on the host")
        with np.errstate(all="ignore"):
            return Answer(np.asarray(OPERATORS[case.op](case, *inputs)), ran_on="host", note="")

    def run_batch(self, cases, inputs):
        with self.building("nothing"):
            pass
        return super().run_batch(cases, inputs)

    def script(self, case, inputs):
        return None
