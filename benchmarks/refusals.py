"""Whether an adapter's refusals are true: tries a sample of each on the engine itself.

    python benchmarks/refusals.py onnxruntime litert,delegate=off opencv,python=OTHER/bin/python

It exits with 1 if a refusal is false: the engine got a refused case right, in a model that is valid,
and not by luck. See docs/refusals.md.
"""

import sys
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from measuring import argument_parser, print_table
from unchecked import INVALID_MODEL

from opsweep.driver.blame import run_batch
from opsweep.driver.offers import Offers
from opsweep.driver.running_backends import RunningBackend, RunningBackends
from opsweep.driver.specs import Spec, parse_specs
from opsweep.judging.batch import Batch
from opsweep.sweep.running import turns_of
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT
from opsweep.verdicts import PASS, Outcome
from opsweep_cases.case import Case
from opsweep_cases.groups import Group, Selection, plan_groups
from opsweep_cases.operators import OPERATORS, output_shape
from opsweep_cases.parse import parse_case

UNCHECKED = f"{Path(__file__).with_name('unchecked.py')}:Unchecked"
SEED = 0
TRIAL_TIMEOUT = 10.0  # seconds: a refused case that harms the heap often hangs
# The first four columns are for cases that reached the engine.
COLUMNS = {
    "Right": ("pass",),
    "Wrong": ("wrong-value", "wrong-shape", "wrong-dtype", "memory"),
    "Raised": ("error", "fallback"),
    "Crashed": ("crash", "timeout"),
    "Cannot be tried": ("unsupported",),
}
# ncnn does not check types, and these layers take any for float32. That gets some small cases right.
# Each such reason holds only while the case beside it, which joins the sample, goes wrong. It must do
# so by its values: a write past the output seldom crashes.
COUNTEREXAMPLES = {
    "Crop has no int8 path here": "strided_slice/int8/16x5/0:0:1+begin+end,1:3:1",
    "Flip moves only 32-bit elements": "strided_slice/float16/4x8/0:0:1+begin+end,0:0:-1+begin+end",
    "ReLU has no float16 path here": "relu/float16/1028",
    # If one element of a row is NaN, so is all of it, wherever the row ends.
    "LayerNorm's rows leave out the first axis of a Mat": "layer_normalization/float32/3x5,3x5,3x5/axis=-2",
}


def started(running: RunningBackends, spec: Spec) -> RunningBackend:
    running.enlist([spec])
    for _, reason in running.absent:
        sys.exit(f"{spec.label}: {reason}")
    return running.backends[spec.label]


def outcomes_of(backend: RunningBackend, cases: Sequence[Case]) -> list[Outcome]:
    batch = Batch(cases, SEED, backend.greeting.in_force(cases[0]))
    # Calling every failure known spares running it again, and the cut-off after many crashes.
    return run_batch(
        backend.worker, batch, batched=True, case_timeout=DEFAULT_CASE_TIMEOUT, is_known=lambda *_: True
    )


def checked(backend: RunningBackend, group: Group) -> list[Outcome]:
    """Asks the adapter about each case, and runs none."""
    if refusals := Offers(backend.worker).refusals(group):
        return refusals
    alone = (replace(group, configurations=[each]) for each in group.configurations)
    return [(Offers(backend.worker).refusals(each) or [PASS])[0] for each in alone]


def refused_cases(spec: Spec, selection: Selection, *, sweeps: bool) -> dict[str, list[Case]]:
    """By reason."""
    refused = defaultdict(list)
    with closing(RunningBackends(DEFAULT_CASE_TIMEOUT, in_process=False)) as running:
        backend = started(running, spec)
        if not backend.offers:
            sys.exit(f"{spec.label} has no checks to go round: it is no ModelBackend")
        groups = [group for group in plan_groups(selection) if not group.large]
        for turn in turns_of(groups, running, selection):
            group, cases = turn.group, turn.group.cases()
            if not turn.is_declared:
                # A table's entry for two inputs would drop a third, and be right whenever that one loses.
                if cases[0].dtypes not in OPERATORS[group.op].onnx_signatures:
                    refused[f"{group.op} is not among its supported_operators"] += cases
                continue
            outcomes = outcomes_of(backend, cases) if sweeps else checked(backend, group)
            for case, outcome in zip(cases, outcomes, strict=True):
                # An undefined case passes whatever the engine makes of it.
                if outcome.verdict == "unsupported" and case.data != "undefined":
                    refused[outcome.message].append(case)
    return refused


def sample_of(cases: Sequence[Case], size: int) -> list[Case]:
    """Takes turns among operators, dtypes and variants: an engine may take a type only as a constant."""
    alike = defaultdict(list)
    for case in cases:
        # An engine can get an empty output right without a kernel.
        alike[0 in output_shape(case), case.op, case.dtypes, case.variant.constants].append(case)
    turns = [
        (is_empty, turn, _scattered(number), case)
        for number, ((is_empty, *_), own) in enumerate(alike.items())
        for turn, case in enumerate(own[at] for at in sorted(range(len(own)), key=_scattered))
    ]
    return [case for *_, case in sorted(turns, key=lambda turn: turn[:3])[:size]]


def _scattered(number: int) -> float:
    """A key by which the first few of any list are spread over all of it."""
    return (number + 1) * 0.6180339887498949 % 1


def tried(spec: Spec, samples: dict[str, list[Case]]) -> Iterator[tuple[str, list[tuple[Case, Outcome]]]]:
    with closing(RunningBackends(TRIAL_TIMEOUT, in_process=False)) as running:
        backend = started(running, Spec(UNCHECKED, {"engine": spec.location, **spec.options}))
        for reason, cases in samples.items():
            yield reason, [(case, *outcomes_of(backend, [case])) for case in cases]


def needs_a_kernel(case: Case) -> bool:
    """An output that is empty, or the bytes of the first input, can be right without one."""
    batch = Batch([case], SEED, {})
    nominal = batch.nominal()
    return nominal is None or nominal.tobytes() not in (b"", batch.inputs.of(0)[0].tobytes())


def disproof(reason: str, trials: Sequence[tuple[Case, Outcome]]) -> Case | None:
    """A case that shows the reason to be false."""
    if INVALID_MODEL.search(reason):
        return None
    right = (case for case, outcome in trials if outcome.verdict == "pass" and needs_a_kernel(case))
    return next((case for case in right if case.id == COUNTEREXAMPLES.get(reason, case.id)), None)


def report(spec: Spec, options: Namespace) -> bool:
    """Prints the table, and gives whether every refusal held."""
    selection, size = Selection(options.depth, tuple(options.op)), options.sample
    refused = refused_cases(spec, selection, sweeps=options.sweep)
    samples = {reason: sample_of(refused[reason], size) for reason in sorted(refused)}
    for reason in samples.keys() & COUNTEREXAMPLES.keys():
        samples[reason].append(parse_case(COUNTEREXAMPLES[reason]))
    trials = dict(tried(spec, samples))
    rows, totals = [], Counter()
    for reason, own in trials.items():
        counts = {"Cases": len(refused[reason]), "Sampled": len(own)}
        counts |= {
            name: sum(each.verdict in verdicts for _, each in own) for name, verdicts in COLUMNS.items()
        }
        totals.update(counts)
        rows.append([reason, *(f"{count:,}" for count in counts.values())])
    rows += [[f"All {len(trials)} reasons", *(f"{count:,}" for count in totals.values())]] * bool(trials)
    print(f"{spec.label}, {selection.depth} depth\n")
    print_table(["Reason", "Cases", "Sampled", *COLUMNS], rows)

    all_hold = True
    for reason, own in trials.items():
        if right := disproof(reason, own):
            print(f"FALSE: {reason}: the engine gets {right.id} right")
            all_hold = False
        for case, outcome in own if options.list else ():
            print(f"    {case.id}: {outcome.verdict} {' '.join(outcome.message.split())[:200]}")
    return all_hold


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("backends", nargs="+", help="as for --backend")
    parser.add_argument("--depth", default="quick", choices=("quick", "standard"))
    parser.add_argument("--op", action="append", default=[], help="only this operator; may be repeated")
    parser.add_argument("--sample", type=int, default=12, help="the most cases to try for each reason")
    parser.add_argument("--list", action="store_true", help="also print what became of each of them")
    parser.add_argument(
        "--sweep", action="store_true", help="run every case, to list also what is refused only as it runs"
    )
    options = parser.parse_args()
    held = [report(spec, options) for spec in parse_specs(options.backends)]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
