"""What a planted fault is: an override of the NumPy backend, or patches to the OpenCL one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

from opsweep.selfcheck.patching import Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import DTYPES, Array
from opsweep_cases.operators import OPERATORS, OPS, main_dtype

if TYPE_CHECKING:
    from typing_extensions import Unpack

Override = Callable[[Case, Sequence[Array]], Array]


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    description: str
    override: Override | None = None
    patches: tuple[Patch, ...] = ()
    # Where it lives. Everywhere else the backend is sound.
    ops: Sequence[str] = OPS
    dtypes: Sequence[str] = DTYPES  # the case's main one
    feature: str = ""
    any_inputs: bool = False  # also the other counts and mixes of inputs that ONNX allows, as in `max`
    # What it should do to a case. Any other failure is an accident, and no catch.
    verdicts: Sequence[str] = ("wrong-value",)
    message: str = ""

    def __post_init__(self) -> None:
        if (self.override is None) == (not self.patches):
            raise ValueError(f"{self.name} needs an override or patches, and not both")
        if "error" in self.verdicts and not self.message:
            raise ValueError(f"{self.name} must state the message of its error")

    @property
    def host(self) -> str:
        """The backend that it breaks."""
        return "opencl" if self.patches else "numpy"

    def touches(self, op: str, dtypes: tuple[str, ...], features: Collection[str]) -> bool:
        return (
            op in self.ops
            and main_dtype(op, dtypes) in self.dtypes
            and (self.any_inputs or dtypes not in OPERATORS[op].onnx_signatures)
            and (not self.feature or self.feature in features)
        )

    def explains(self, verdict: str, message: str) -> bool:
        return verdict in self.verdicts and self.message in message


class _Details(TypedDict, total=False):
    ops: Sequence[str]
    dtypes: Sequence[str]
    feature: str
    any_inputs: bool
    verdicts: Sequence[str]
    message: str


@dataclass
class Kind:
    """Collects the faults of one kind as their file defines them."""

    name: str
    faults: list[Fault] = field(default_factory=list)

    def override(self, **details: "Unpack[_Details]") -> Callable[[Override], Override]:
        """The function's name and docstring become the fault's."""

        def add(function: Override) -> Override:
            name = function.__name__.replace("_", "-")
            self.faults.append(Fault(name, self.name, function.__doc__ or "", function, **details))
            return function

        return add

    def patch(self, name: str, description: str, *patches: Patch, **details: "Unpack[_Details]") -> None:
        self.faults.append(Fault(name, self.name, description, patches=patches, **details))
