"""The other side of engine_rates.py: builds and runs an engine's models, and judges nothing on the clock.

    python benchmarks/bare_loop.py ENGINE REPORT_FOLDER GROUP...

The adapter packs the groups' cases as it did in that report's sweep. There are two clocks. That of the models
runs while `run_model` lowers cases to a model, has the engine load it, runs it and takes the outputs; it
leaves out a model that raises and is split. That of the whole loop also counts what any such program must
do: its imports, listing the cases, drawing their inputs and passing over the unsupported ones. Both stand
still while outputs are checked. Prints each group's CPU seconds by both clocks, on a line of its own.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

from opsweep.backend import Answer
from opsweep.driver.greeting import read_greeting
from opsweep.judging.batch import Batch
from opsweep.results.case_verdicts import selection_from
from opsweep.results.loading import load_results
from opsweep.results.verdict_runs import unpack_verdicts
from opsweep.tuning import tune_process
from opsweep.worker.loading import start_backend
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.groups import plan_groups


class Stopwatch:
    """Stands in for a backend's `run_model`."""

    def __init__(self, run_model):
        self._run_model = run_model
        self.seconds = 0.0

    def __call__(self, jobs):
        # Counted from `before`, since run_model may call itself.
        before, began = self.seconds, time.process_time()
        try:
            results = self._run_model(jobs)
        except Exception:
            self.seconds = before + (time.process_time() - began if len(jobs) == 1 else 0)
            raise
        self.seconds = before + time.process_time() - began
        return results


def laid_out(values, layout):
    if layout == "strided":
        return values.repeat(2)[::2].reshape(values.shape)
    return np.array(values, order="F") if layout == "fortran" else values


def inputs_of(cases, seed):
    drawn = Inputs(cases, seed)
    return [
        list(map(laid_out, drawn.of(number), layouts))
        if (layouts := configuration.variant.layouts)
        else drawn.of(number)
        for number, configuration in enumerate(cases.configurations)
    ]


def are_right(batch, numbers, results):
    outputs = [results[n].output if isinstance(results[n], Answer) else results[n] for n in numbers]
    if [np.shape(output) for output in outputs] != [batch.plan.output_shapes[n] for n in numbers]:
        return False
    actual = np.concatenate([np.ravel(output) for output in outputs])
    pieces = list(batch.pieces(numbers))
    parts = np.split(actual, np.cumsum([piece.size for piece in pieces]))
    return not any(piece.wrong(part).size for piece, part in zip(pieces, parts, strict=False))


def main(engine, folder, *names):
    # Engines write to stdout.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # What speeds a worker up must speed this loop up too.
    tune_process()
    began = time.process_time()
    report = load_results(Path(folder))
    counted_until = time.process_time() - began
    groups = {group.name: group for group in plan_groups(selection_from(report["selection"]))}
    backend, hello = start_backend(engine, {})
    greeting = read_greeting(json.loads(json.dumps(hello)))
    if engine == "litert":
        # The one proof of target that costs something for each case.
        sys.modules[type(backend).__module__]._placements = lambda _, model: [""] * len(model.results)
    backend.run_model = stopwatch = Stopwatch(backend.run_model)
    for name in names:
        group = groups[name]
        stopwatch.seconds = 0.0
        results = list(backend.run_batch(list(group.cases()), inputs_of(group.cases(), report["seed"])))
        whole_seconds = time.process_time() - counted_until
        batch = Batch(group.cases(), report["seed"], greeting.in_force(group.first_case))
        verdicts = unpack_verdicts(report["backends"][engine]["groups"][name][1])
        # Where an engine has faults, its answers may change from run to run.
        if "pass" in verdicts and {*verdicts} <= {"pass", "unsupported"}:
            passed = [number for number, verdict in enumerate(verdicts) if verdict == "pass"]
            if not are_right(batch, passed, results):
                sys.exit(f"the bare loop gets a wrong answer in {name}, where the sweep got none")
        print(stopwatch.seconds, whole_seconds, file=answers)
        counted_until = time.process_time()


if __name__ == "__main__":
    main(*sys.argv[1:])
