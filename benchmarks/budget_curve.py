"""The share of the planted faults that `--budget=N` catches, beside an even sample of as many cases.

    python benchmarks/budget_curve.py [--seed=N] [N...]

Each fault meets the first N of the standard depth's cases that its backend declares, as a user's would. The
even sample takes cases from all over that same list. Faults are tried as `opsweep selfcheck` tries them.
"""

from contextlib import closing

import numpy as np
from measuring import argument_parser, print_table

from opsweep.driver.workers import start_worker
from opsweep.selfcheck.faults import EVERY_OPERATOR, FAULTS
from opsweep.selfcheck.hunt import Hunter, spec_of
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT
from opsweep.tuning import tune_process
from opsweep_cases.case_set import golden_step
from opsweep_cases.data.awkward import UNDEFINED
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.ordering import most_telling, parts_of

THREE_PERCENT = 27_000


def even_sample(groups, selection, budget):
    ends = np.cumsum([len(group.configurations) for group in groups])
    chosen = np.zeros(ends[-1], bool)
    chosen[np.arange(budget) * golden_step(int(ends[-1])) % ends[-1]] = True
    return np.split(chosen, ends[:-1])


def offered(groups, spec):
    with closing(start_worker(spec, case_timeout=DEFAULT_CASE_TIMEOUT, in_process=False)) as worker:
        greeting = worker.greeting
    untagged = (each for each in groups if not each.large and each.configurations[0].data != UNDEFINED)
    return [
        each
        for each in untagged
        if {*each.features} <= {*greeting.features} and greeting.supports(each.first_case)
    ]


def missed_at(budgets, order, groups, faults, seed):
    """The faults that are left after each budget."""
    earlier = [False] * len(groups)
    for budget in budgets:
        chosen = order(groups, Selection(), budget)
        added = [own & ~np.asarray(before) for own, before in zip(chosen, earlier, strict=True)]
        earlier = chosen
        with closing(Hunter(parts_of(groups, added), seed)) as hunter:
            faults = [each for each in faults if not hunter.hunt(each).catch]
        yield faults


def main():
    parser = argument_parser(__doc__)
    parser.add_argument(
        "budgets", nargs="*", type=int, default=[1000, 3000, 9000, THREE_PERCENT], metavar="N"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options = parser.parse_args()
    tune_process()
    budgets, groups = sorted(options.budgets), sorted(plan_groups(Selection()), key=lambda each: each.name)
    faults = [each for each in FAULTS.values() if each.kind != EVERY_OPERATOR]
    missed = {order: [[] for _ in budgets] for order in (most_telling, even_sample)}
    for host in dict.fromkeys(each.host for each in faults):
        own = [each for each in faults if each.host == host]
        declared = offered(groups, spec_of(own[0]))
        for order, lists in missed.items():
            for names, left in zip(
                lists, missed_at(budgets, order, declared, own, options.seed), strict=True
            ):
                names += [each.name for each in left]

    def caught(names):
        return f"{len(faults) - len(names)} ({1 - len(names) / len(faults):.1%})"

    rows = [
        (f"{budget:,}", *map(caught, both)) for budget, *both in zip(budgets, *missed.values(), strict=True)
    ]
    print_table(["N", f"Caught by `--budget`, of {len(faults)}", "By an even sample"], rows)
    print("Missed at the last:", ", ".join(missed[most_telling][-1]) or "none")


if __name__ == "__main__":
    main()
