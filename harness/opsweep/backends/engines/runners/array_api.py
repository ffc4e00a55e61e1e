"""Any library that follows the Python array API standard."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

DLPACK_CPU = 1


class Runner:
    def __init__(self, module: str, device_number: int | None) -> None:
        """The number is a place in the library's own list of devices. None is its default device."""
        self.xp = importlib.import_module(module)
        self.placement = {}
        if device_number is not None:
            self.placement["device"] = self.xp.__array_namespace_info__().devices()[device_number]

    def array(self, values: Any) -> Any:
        # Without a dtype, a library may take its default float or integer type.
        return self.xp.asarray(values, dtype=dtype_named(self.xp, values.dtype.name), **self.placement)

    def __call__(self, model: Callable[..., Any], inputs: Sequence[Any]) -> Any:
        # NumPy gives a scalar in place of an array of rank 0.
        return self.xp.asarray(model(self.xp, *map(self.array, inputs)))


def dtype_named(xp: Any, name: str) -> Any:
    """MLX lists bool among its dtypes, but has no attribute of that name."""
    return getattr(xp, name) if hasattr(xp, name) else xp.__array_namespace_info__().dtypes()[name]


def to_numpy(array: Any) -> Any:
    if array.__dlpack_device__()[0] == DLPACK_CPU:
        return np.from_dlpack(array)
    return np.from_dlpack(array, device="cpu")
