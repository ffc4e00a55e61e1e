"""Scores OpenCV's brute-force test and ONNX's node cases on the faults of `opsweep selfcheck`.

Usage: python benchmarks/other_suites.py    (needs onnx)

Each suite keeps its own inputs and its own comparison. It can express a fault if it has a case in an
operator, dtype and variant where the fault lives.
"""

import multiprocessing
import resource
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from opsweep.backend import Answer, Backend, MemoryFault
from opsweep.backends.array_library import NumPy
from opsweep.selfcheck.fault import Fault
from opsweep.selfcheck.faults import KINDS
from opsweep.selfcheck.planted import Planted
from opsweep_cases.case import NO_PARAMS, PLAIN, Case, Params, Variant
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import FIRST_OPS, SIGNATURES
from opsweep_cases.slices import WHOLE, Position, slice_params

ONNX_OPS = {
    **{
        op.title(): op
        for op in ("add", "sub", "mul", "div", "pow", "min", "max", "equal", "greater", "less", "where")
    },
    **{f"Bitwise{word.title()}": f"bitwise_{word}" for word in ("and", "or", "xor")},
    "PRelu": "prelu",
    "Slice": "strided_slice",
}


class Trial(NamedTuple):
    case: Case
    inputs: Sequence[Array]
    accepts: Callable[[Array], bool]


def _all_ones(output: Array) -> bool:
    return bool((output == 1).all())


def opencv_trials() -> Iterator[Trial]:
    """Zeros plus ones over {1,3}, ranks 1 to 5. Every element must be 1, and the shape is not checked."""
    shapes = [shape for rank in range(1, 6) for shape in product((1, 3), repeat=rank)]
    for left, right in product(shapes, shapes):
        case = Case(f"{left}+{right}", "add", (left, right), ("float32",) * 2, NO_PARAMS)
        yield Trial(case, (np.zeros(left, np.float32), np.ones(right, np.float32)), _all_ones)


def _is_close(expected: Array, rtol: float, atol: float, output: Array) -> bool:
    if (output.shape, output.dtype) != (expected.shape, expected.dtype):
        return False
    return bool(np.allclose(output, expected, rtol, atol, equal_nan=True))


def _onnx_slice(
    x: Array, starts: Array, ends: Array, axes: Any = None, steps: Any = None
) -> tuple[Params, Variant]:
    listed = list(range(len(starts))) if axes is None else axes.tolist()
    strides = [1] * len(starts) if steps is None else steps.tolist()
    cuts = {
        axis % x.ndim: Position(*bounds)
        for axis, *bounds in zip(listed, starts.tolist(), ends.tolist(), strides, strict=True)
    }
    spelling = "negative" if min(listed) < 0 else "permuted" if listed != sorted(listed) else ""
    params = slice_params([cuts.get(axis, WHOLE) for axis in range(max(cuts) + 1)])
    return params, Variant(runtime_bounds=True, axes=spelling)


def onnx_trials() -> tuple[list[Trial], int]:
    """Those of the cases for our operators that we can state, and how many there are in all."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests: list[Any] = collect_testcases()
    trials, total = [], 0
    for test in tests:
        nodes = test.model.graph.node
        if len(nodes) != 1 or not (op := ONNX_OPS.get(nodes[0].op_type)):
            continue
        for given, [expected] in test.data_sets:
            total += 1
            inputs = [np.asarray(values) for values in given]
            params, variant = NO_PARAMS, PLAIN
            if op == "strided_slice":
                (params, variant), inputs = _onnx_slice(*inputs), inputs[:1]
            dtypes = tuple(values.dtype.name for values in inputs)
            if dtypes in SIGNATURES[op]:
                shapes = tuple(values.shape for values in inputs)
                case = Case(test.name, op, shapes, dtypes, params, variant=variant)
                trials.append(
                    Trial(case, inputs, partial(_is_close, np.asarray(expected), test.rtol, test.atol))
                )
    return trials, total


def fails(backend: Backend, trial: Trial) -> bool:
    [result] = backend.run_batch([trial.case], [[values.copy() for values in trial.inputs]])
    if isinstance(result, Exception):
        raise result
    return not trial.accepts(result.output if isinstance(result, Answer) else result)


def _run_until_failure(fault: Fault, trials: Sequence[Trial], parent: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    backend = Planted(fault.name)
    for trial in trials:
        try:
            failed = fails(backend, trial)
        except MemoryFault:
            # Neither suite has guard bands.
            failed = False
        except Exception as error:
            if not fault.explains("error", f"{type(error).__name__}: {error}"):
                raise
            failed = True
        if failed:
            parent.send(True)
            return
    parent.send(False)


def catches(fault: Fault, trials: Sequence[Trial]) -> bool | None:
    """None if the suite cannot express the fault. It runs in a process of its own, since it may crash."""
    touched = [
        each for each in trials if fault.touches(each.case.op, each.case.dtypes, each.case.variant.features)
    ]
    if not touched:
        return None
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_run_until_failure, args=(fault, touched, writer))
    process.start()
    process.join()
    if process.exitcode == 0:
        return bool(reader.recv())
    if "crash" in fault.verdicts and process.exitcode in (-signal.SIGABRT, -signal.SIGSEGV):
        return True
    sys.exit(f"{fault.name} went wrong in a way that it does not state (exit status {process.exitcode})")


def _row(title: str, faults: Sequence[Fault], scores: dict[str, dict[str, bool | None]]) -> str:
    cells = [title, len(faults)]
    for score in scores.values():
        found = [score[fault.name] for fault in faults]
        cells += [len(found) - found.count(None), found.count(True)]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    node_cases, total = onnx_trials()
    suites = {"OpenCV": list(opencv_trials()), "ONNX": node_cases}
    print(f"OpenCV's method: {len(suites['OpenCV']):,} pairs")
    print(
        f"ONNX: {len(node_cases)} of its {total} cases for these operators; the rest differ in dtype or arity"
    )
    for name, trials in suites.items():
        if failing := [trial.case.id for trial in trials if fails(NumPy(), trial)]:
            sys.exit(f"{name}'s cases fail with no fault planted: {failing}")
    # The suites are read for the first 22 operators only.
    kinds = [kind for kind in KINDS if all({*fault.ops} <= {*FIRST_OPS} for fault in kind.faults)]
    real = [fault for kind in kinds for fault in kind.faults]
    scores = {name: {fault.name: catches(fault, trials) for fault in real} for name, trials in suites.items()}

    print("\n| Kind | Faults |", *(f"{name} expresses | {name} catches |" for name in suites))
    print("|---" * (2 + 2 * len(suites)) + "|")
    for kind in kinds:
        print(_row(kind.name, kind.faults, scores))
    print(_row("**all of the above**", real, scores))
    for name, score in scores.items():
        print(f"\n{name} catches:", ", ".join(fault.name for fault in real if score[fault.name]))


if __name__ == "__main__":
    main()
