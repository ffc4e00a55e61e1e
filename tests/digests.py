"""Digests of an operator's ids, inputs and nominal outputs. released/digests.json has the first release's."""

from collections import defaultdict
from hashlib import sha256

import numpy as np

from opsweep.judging.batch import Batch
from opsweep_cases.dtypes import FLOATS, numpy_dtype
from opsweep_cases.groups import Selection, plan_groups


def digests_by_op(depth, parts_of):
    hashes = defaultdict(sha256)
    for group in sorted(plan_groups(Selection(depth, first_cases_only=True)), key=lambda group: group.name):
        for part in parts_of(group):
            hashes[group.op].update(part)
    return {op: own.hexdigest()[:16] for op, own in sorted(hashes.items())}


def ids(depth):
    """With their groups and their order, by which results.json stores verdicts."""
    return digests_by_op(depth, lambda group: ["\n".join([group.name, *group.cases().ids(), ""]).encode()])


def data(depth, seed):
    def parts_of(group):
        if not group.large:
            batch = Batch(group.cases(), seed, {})
            yield from (column.tobytes() for column in batch.inputs.columns)
            yield repr(batch.plan.output_shapes).encode()
            yield _judged_part(batch)

    return digests_by_op(depth, parts_of)


def _judged_part(batch):
    """Of the nominal outputs. The rest may differ from one processor or NumPy to the next."""
    op, dtype = batch.cases.op, batch.output_dtypes[0]
    if dtype not in FLOATS or op in ("where", "strided_slice"):
        return batch.nominal().tobytes()
    with np.errstate(all="ignore"):
        # A float64 power's last bit is the processor's.
        values = (
            batch.nominal().view(numpy_dtype(dtype)).astype(np.float32 if op in ("pow", "chain") else float)
        )
        return np.where(np.isnan(values), np.nan, values + 0).tobytes()
