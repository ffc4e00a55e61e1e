"""What one batch takes over from another must change no verdict."""

import numpy as np

from opsweep.judging.batch import Batch
from opsweep.judging.batch_cache import batch_for, in_running_order
from opsweep.wire.protocol import Request
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from opsweep_references.operators import evaluate


def test_batches_that_share_a_plan_expect_what_each_case_does_alone():
    selection = Selection("full", ("add", "less", "strided_slice"), families=("vector_tails", "empty"))
    groups = in_running_order(plan_groups(selection))
    plans = []
    for group in groups:
        batch = batch_for(group, 0, {})
        plans.append(batch.plan)
        alone = [evaluate(c.op, batch.inputs.of(n), c.params) for n, c in enumerate(batch.cases)]
        assert batch.nominal().tobytes() == b"".join(output.tobytes() for output in alone)
    assert len(set(plans)) == len({id(group.configurations) for group in groups}) < len(groups) / 10


def test_a_convention_for_slices_is_not_lost_to_a_shared_plan():
    [group, *_] = plan_groups(Selection(families=("slice_bounds",), dtypes=("float32",)))
    clamping = {"backward-start-clamps-to-zero": 0}
    plain, clamped = batch_for(group, 0, {}), batch_for(group, 0, clamping)
    assert plain.output_bytes != clamped.output_bytes == Batch(group.cases(), 0, clamping).output_bytes


def test_work_that_is_dropped_half_way_is_finished_later():
    [group] = plan_groups(Selection(case_ids=("add/float32/300x400,400",)))
    interrupted = Batch(group.cases(), 0, {})
    for _ in range(3):
        next(interrupted.preparing())
    assert np.array_equal(interrupted.nominal(), Batch(group.cases(), 0, {}).nominal())


def test_a_worker_reads_the_same_cases_from_the_compact_wording():
    for group in in_running_order(plan_groups(Selection("quick"))):
        request = Request("batch", 0, group.cases(), (), ())
        assert Request.from_compact(request.message(compact=True)).cases == list(group.cases())


def test_a_case_on_several_seeds_has_each_seeds_own_data():
    case = parse_case("where/float32/3x5,5,3x1")
    batch = Batch.on_seeds(case, [4, 9], {})
    for number, seed in enumerate([4, 9]):
        alone = Batch([case], seed, {})
        assert batch.expected(number).nominal.tolist() == alone.expected(0).nominal.tolist()
    assert batch.expected(0).nominal.tolist() != batch.expected(1).nominal.tolist()
