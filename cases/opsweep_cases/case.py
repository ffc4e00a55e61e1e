"""The frozen values that describe one case."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

Shape = tuple[int, ...]
Signature = tuple[str, ...]  # a dtype for each input
# The inputs whose values an id spells: each one's number, and its elements as they are spelt, in C order.
Literals = tuple[tuple[int, tuple[str, ...]], ...]

LAYOUTS = ("c", "fortran", "strided")
AXIS_SPELLINGS = ("permuted", "negative")
OPSETS = range(9, 23)
FEATURES = ("aliasing", "axes", "constants", "layouts", "opsets", "reruns")


class CaseError(ValueError):
    """An id that names no valid case."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise CaseError(message)


class Params(dict[str, Any]):
    """A dict that cannot change: many cases share one."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a case's params cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Params, (dict(self),)


NO_PARAMS = Params()


@dataclass(frozen=True, slots=True)
class Variant:
    """A way to run a case that leaves its answer alone, and that only some backends can tell apart."""

    layouts: tuple[str, ...] = ()  # one of LAYOUTS for each input
    constants: tuple[int, ...] = ()  # the inputs to bake into the model
    runtime_bounds: bool = False  # a slice's bounds are fed as inputs
    alias: int | None = None  # the input whose buffer takes the output
    after: tuple[Shape, ...] = ()  # input shapes that the loaded model meets first
    axes: str = ""  # one of AXIS_SPELLINGS
    fed_params: bool = False  # the parameters that a model can take as inputs are fed
    opset: int = 0  # of ONNX, in place of the usual one

    @property
    @cache  # noqa: B019  there are few variants
    def features(self) -> tuple[str, ...]:
        """What a backend must list to be given this variant."""
        used = (
            self.alias is not None,
            self.axes,
            self.constants or self.runtime_bounds or self.fed_params,
            self.layouts,
            self.opset,
            self.after,
        )
        return tuple(feature for feature, is_used in zip(FEATURES, used, strict=True) if is_used)


PLAIN = Variant()


@dataclass(frozen=True, slots=True)
class Case:
    """One operator on inputs of given shapes and dtypes. `id` spells out all of it."""

    id: str
    op: str
    shapes: tuple[Shape, ...]
    dtypes: tuple[str, ...]
    params: Mapping[str, Any]
    data: str = "ordinary"
    variant: Variant = PLAIN
    literals: Literals = ()

    @property
    def output_dtype(self) -> str:
        # Imported late, since the operators are defined in terms of cases.
        from opsweep_cases.operators import output_dtype

        return output_dtype(self)

    def __hash__(self) -> int:
        return hash(self.id)
