"""Checks what a worker says about itself."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from opsweep.backend import BadOption, Convention, Unavailable
from opsweep.backends.engines.onnx_backend import OLDEST_OPSET, ONNX_CONVENTIONS, OPSET, OnnxBackend
from opsweep.wire import protocol
from opsweep_cases.case import FEATURES, Case
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.operators import OPERATORS, OPS, dtype_of, output_dtype
from opsweep_cases.spelling import choose, unknown
from opsweep_references.conventions import (
    CONVENTIONS,
    ERROR_BOUND,
    FLUSHING,
    RESULT_FLUSHING,
    WIDEST_BOUNDS,
    InForce,
    bounded_dtypes,
    for_graphs,
)


@dataclass(frozen=True)
class Greeting:
    device: str
    description: dict[str, str]
    conventions: tuple[Convention, ...]
    features: tuple[str, ...]
    targets: tuple[str, ...]
    batched: bool
    scripts: bool
    opsweep_offers: bool
    options: dict[str, str]  # with the defaults filled in
    shared_targets: tuple[str, ...] = ()
    supported_operators: dict[str, tuple[str, ...]] | None = None  # the dtypes of each; none means all
    onnx_opset: int = 0  # of a program that takes its cases as ONNX models

    def supports(self, case: Case) -> bool:
        """It is the same for a whole batch. A graph needs each of its nodes supported too."""
        if self.supported_operators is None:
            return True
        if case.dtypes in OPERATORS[case.op].onnx_signatures:
            return self.supports_everything
        own = self.supported_operators.get(case.op)
        return own is not None and OPERATORS[case.op].value_dtypes(case.dtypes, case.params) <= set(
            own or DTYPES
        )

    @property
    def supports_everything(self) -> bool:
        return self.supported_operators in (None, dict.fromkeys(OPS, ()))

    def in_force(self, case: Case) -> InForce:
        """It is the same for a whole batch."""
        if OPERATORS[case.op].has_nodes:
            return self._for_graphs
        own = [convention for convention in self.conventions if case.op in (convention.ops or OPS)]
        in_force = {each.name: each.ulps for each in own if dtype_of(case) in _dtypes_of(each)}
        if any(each.name == FLUSHING and output_dtype(case) in _dtypes_of(each) for each in own):
            in_force[RESULT_FLUSHING] = 0
        return in_force

    @cached_property
    def _for_graphs(self) -> InForce:
        scoped: dict[str, int] = {}
        for each in self.conventions:
            dtypes = _dtypes_of(each) if each.name == ERROR_BOUND else each.dtypes
            scoped |= for_graphs(each.name, each.ops, dtypes, each.ulps)
        return scoped

    def difference_from(self, other: "Greeting") -> str:
        """What keeps the verdicts of two workers from standing under one label, if anything does."""
        versions = [each.description.get("version", "none") for each in (self, other)]
        if versions[0] != versions[1]:
            return f"version ({versions[0]} and {versions[1]})"
        names = ("device", "conventions", "features", "supported_operators", "onnx_opset")
        return next((name for name in names if getattr(self, name) != getattr(other, name)), "")


def _dtypes_of(convention: Convention) -> Sequence[str]:
    if convention.name == ERROR_BOUND:
        return bounded_dtypes(convention.dtypes, convention.ulps)
    return convention.dtypes or DTYPES


def read_greeting(message: protocol.Message) -> Greeting:
    """Raises Unavailable or BadOption if the backend did not start, or cannot be trusted."""
    if message.get("type") == "unavailable":
        raise (BadOption if message.get("bad_usage") else Unavailable)(str(message.get("message")))
    if message.get("type") != "hello" or message.get("protocol") != protocol.VERSION:
        raise Unavailable(f"the worker did not open with a hello of protocol {protocol.VERSION}")
    try:
        return read_facts(_as_onnx_backend(message) if "onnx_opset" in message else message)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise Unavailable(f"the worker's greeting is malformed: {error!r}") from None


def _as_onnx_backend(hello: protocol.Message) -> protocol.Message:
    """A program that reads ONNX gets what a subclass of OnnxBackend inherits."""
    if type(opset := hello["onnx_opset"]) is not int or opset < OLDEST_OPSET:
        raise BadOption(f"onnx_opset must be a whole number from {OLDEST_OPSET}, not {opset!r:.40}")
    features = _names("feature", hello.get("features", OnnxBackend.features), FEATURES)
    if strangers := [name for name in features if name not in OnnxBackend.features]:
        raise BadOption(f"an ONNX model cannot carry the feature {strangers[0]}")
    return {
        "supported_operators": OnnxBackend.supported_operators,
        **hello,
        "features": features,
        "scripts": False,
        "description": {**hello.get("description", {}), "opset": min(opset, OPSET)},
        "conventions": [*map(asdict, ONNX_CONVENTIONS), *hello.get("conventions", ())],
    }


def read_facts(facts: protocol.Message) -> Greeting:
    return Greeting(
        device=str(facts.get("device", "cpu")),
        description={key: str(value) for key, value in facts.get("description", {}).items()},
        conventions=tuple(map(_convention, facts.get("conventions", ()))),
        features=_names("feature", facts.get("features", ()), FEATURES),
        targets=tuple(map(str, facts.get("targets", ()))),
        batched=bool(facts.get("batched")),
        scripts=bool(facts.get("scripts")),
        opsweep_offers=facts.get("opsweep_offers") is True,
        options={key: str(value) for key, value in facts.get("options", {}).items()},
        shared_targets=tuple(map(str, facts.get("shared_targets", ()))),
        supported_operators=_supported_operators(facts.get("supported_operators")),
        onnx_opset=int(facts.get("onnx_opset", 0)),
    )


def _supported_operators(declared: Any) -> dict[str, tuple[str, ...]] | None:
    """A misspelt name is an error, or its operator would go untested without a word."""
    if declared is None:
        return None
    if declared == "all" or isinstance(declared, list):
        declared = dict.fromkeys(OPS if declared == "all" else map(str, declared), ())
    if not isinstance(declared, dict) or not all(isinstance(own, list | tuple) for own in declared.values()):
        raise BadOption(
            'supported_operators is "all", a list of operators, or a list of dtypes for each operator'
        )
    try:
        return {
            choose("operator", op, OPS): tuple(choose("dtype", str(name), DTYPES) for name in own)
            for op, own in declared.items()
        }
    except ValueError as error:
        raise BadOption(f"supported_operators has an {error}") from None


def _names(what: str, names: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    listed = (names,) if isinstance(names, str) else tuple(names)
    for name in listed:
        if name not in choices:
            raise Unavailable("the backend declares an " + unknown(what, name, choices))
    return listed


def _convention(declared: protocol.Message) -> Convention:
    [name] = _names("convention", declared["name"], CONVENTIONS)
    source, ulps = declared.get("source", "").strip(), int(declared.get("ulps", 0))
    if not source:
        raise Unavailable(
            f"the convention {name} has no source; without one, list its cases as known failures"
        )
    if (name == ERROR_BOUND) != (ulps > 0):
        raise Unavailable(f"{ERROR_BOUND}, and no other convention, takes a positive number of ulps")
    ops = _names("operator", declared.get("ops", ()), OPS)
    dtypes = _names("dtype", declared.get("dtypes", ()), DTYPES)
    for dtype in dtypes or ("float32",):
        if ulps > WIDEST_BOUNDS.get(dtype, ulps):
            raise BadOption(
                f"an {ERROR_BOUND} of {ulps:,} ULP accepts nearly any {dtype}; "
                f"the most is {WIDEST_BOUNDS[dtype]:,}"
            )
    return Convention(name, source, ops, dtypes, ulps)
