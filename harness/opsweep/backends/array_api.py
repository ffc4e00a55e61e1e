"""Any library that follows the Python array API standard, from its revision 2024.12."""

import importlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsweep.backend import (
    Answer,
    Backend,
    BadOption,
    Convention,
    Fallback,
    Unavailable,
    UnsupportedTypes,
    choose,
)
from opsweep.backends.array_api_lowering import TABLE, lower
from opsweep.backends.array_api_unspecified import refuse_unspecified
from opsweep.backends.array_library import NumPy
from opsweep.backends.engines.base import declaration
from opsweep.backends.engines.expressions import function_of
from opsweep.backends.engines.runners import array_api as runner
from opsweep.backends.engines.scripts import function, script_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import DTYPES, FLOATS, Array

# The first in which `take` has negative indices.
_OLDEST_REVISION = "2024.12"
_STANDARD_DTYPES = frozenset(DTYPES) - {"float16", "bfloat16"}
_DLPACK_CUDA = 2
# Their arithmetic is NumPy's, and so are their conventions.
_ON_NUMPY = ("numpy", "array_api_strict", "array_api_compat.numpy")

_CONVENTIONS = (
    Convention(
        "integer-division-floors",
        "the array API standard, floor_divide: its only division whose result is an integer",
        ops=("div", "chain"),
    ),
    Convention(
        "subnormals-flush",
        "the array API standard, Data Types: subnormal behavior is left unspecified",
        dtypes=FLOATS,
    ),
)


def _library(module: str) -> Any:
    if not all(part.isidentifier() for part in module.split(".")):
        raise BadOption(f"{module!r} is not a module's name")
    # Last, as for a backend's own module: a library in the current folder hides no installed one.
    sys.path.append(os.getcwd())
    try:
        xp = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise BadOption(f"there is no module {module!r}") from None
        raise Unavailable(f"{module} needs {error.name}, which is not installed") from None
    if not (revision := getattr(xp, "__array_api_version__", "")):
        raise BadOption(f"{module} is no array API namespace: it has no __array_api_version__")
    if revision < _OLDEST_REVISION:
        raise BadOption(
            f"{module} follows the standard of {revision}; {_OLDEST_REVISION} is the oldest swept"
        )
    return xp


def _device_number(xp: Any, target: str) -> int:
    """The standard gives devices no names, so a target is a number, or all or part of how one prints."""
    names = [str(device) for device in xp.__array_namespace_info__().devices()]
    numbered = list(enumerate(names))
    found = [n for n, name in numbered if target in (str(n), name)]
    found = found or [n for n, name in numbered if target.lower() in name.lower() and not target.isdigit()]
    if len(found) != 1:
        listed = ", ".join(f"{n}: {name}" for n, name in numbered)
        raise BadOption(f"target {target!r} names {'several devices' if found else 'no device'} of {listed}")
    if not hasattr(xp.asarray(0), "device"):
        raise BadOption(f"the arrays of {xp.__name__} have no device, so it takes no target")
    return found[0]


class ArrayApi(Backend):
    supported_operators = declaration(TABLE)
    features = ("layouts",)

    def __init__(self, module: str = "", target: str = "", unspecified: str = "refuse") -> None:
        if not module:
            # Not a BadOption, which would stop a run that lists or takes every backend.
            raise Unavailable("name a library, as in --backend=array-api,module=array_api_strict")
        self._runs_unspecified = choose("unspecified", unspecified, ("refuse", "run")) == "run"
        xp = _library(module)
        self._module, self._number = module, _device_number(xp, target) if target else None
        self._runner = runner.Runner(module, self._number)
        sample = self._runner.array(np.zeros(1, bool))
        self._device = self._runner.placement.get("device", getattr(sample, "device", None))
        self.device = "cuda" if sample.__dlpack_device__()[0] == _DLPACK_CUDA else "cpu"
        self._dtypes = set(xp.__array_namespace_info__().dtypes(**self._runner.placement))
        if self._runs_unspecified and hasattr(xp, "float16"):
            self._dtypes.add("float16")
        self.conventions = (*_CONVENTIONS, *(NumPy.conventions if module in _ON_NUMPY else ()))
        np.seterr(all="ignore")

    def describe(self) -> Mapping[str, str]:
        xp, package = self._runner.xp, sys.modules[self._module.partition(".")[0]]
        description = {
            "device": str(self._device or xp.__array_namespace_info__().default_device()),
            "driver": f"array API {xp.__array_api_version__}",
            "version": getattr(xp, "__version__", getattr(package, "__version__", "")),
        }
        return description if self._device is None else {**description, "proof": "the output array's device"}

    def _refusal(self, case: Case) -> UnsupportedTypes | None:
        for dtype in (*case.dtypes, case.output_dtype):
            if dtype not in _STANDARD_DTYPES and not (dtype == "float16" and dtype in self._dtypes):
                return UnsupportedTypes(f"the array API standard has no {dtype}")
            if dtype not in self._dtypes:
                return UnsupportedTypes(f"{self._module} lists no {dtype} for this device")
        return None

    def run(self, case: Case, inputs: Sequence[Array]) -> Array | Answer:
        if refusal := self._refusal(case):
            raise refusal
        model = function_of(*lower(case), runner)
        if not self._runs_unspecified:
            refuse_unspecified(case, inputs)
        output = self._runner(model, inputs)
        if self._device is None:
            return runner.to_numpy(output)
        if output.device != self._device:
            raise Fallback(f"the output is on {output.device}")
        return Answer(runner.to_numpy(output), ran_on=str(self._device))

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        arguments, result = lower(case)
        run = [f"return to_numpy(Runner({self._module!r}, {self._number})(model, inputs))"]
        return script_of(case, [runner], function(f"model({arguments})", [f"return {result}"]), run=run)
