"""What a batch's shapes and params settle, whatever its dtypes and whichever operator has them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from opsweep_cases.case_list import CaseList
from opsweep_cases.data.inputs import input_sizes
from opsweep_cases.dtypes import Array
from opsweep_references.by_element import Gather, expect_each, gathers
from opsweep_references.conventions import InForce

_MAX_ELEMENTS_KEPT = 1 << 21


class BatchPlan:
    """Batches that list the same configurations share one, if their slices follow the same convention."""

    def __init__(self, cases: CaseList, conventions: InForce) -> None:
        self.input_sizes = input_sizes(cases)
        shapes, params = (
            [configuration.shapes for configuration in cases.configurations],
            [configuration.params for configuration in cases.configurations],
        )
        self._reads, self._rule_params = expect_each(cases.op, shapes, params, conventions)
        self.output_shapes = [reads.shape for reads in self._reads]
        self.output_sizes = np.array([reads.size for reads in self._reads], np.int64)
        self._uses = 0
        self._kept: list[Gather] | None = None

    def gathers(self, starts: Sequence[Array]) -> Iterable[Gather]:
        """For all of the cases. They are kept once a second batch has asked."""
        self._uses += 1
        if self._kept is not None:
            return self._kept
        planned = gathers(self._reads, self._rule_params, starts)
        is_shared = self._uses > 1 and self.output_sizes.sum() <= _MAX_ELEMENTS_KEPT
        return self._keeping(planned) if is_shared else planned

    def gathers_of(self, numbers: Sequence[int], starts: Sequence[Array]) -> Iterable[Gather]:
        reads, params = [self._reads[n] for n in numbers], [self._rule_params[n] for n in numbers]
        return gathers(reads, params, [column[list(numbers)] for column in starts])

    def _keeping(self, planned: Iterable[Gather]) -> Iterator[Gather]:
        kept = []
        for gather in planned:
            kept.append(gather._replace(indices=list(map(_narrowed, gather.indices))))
            yield gather
        self._kept = kept


def _narrowed(index: Array | slice) -> Array | slice:
    return index if isinstance(index, slice) else index.astype(np.min_scalar_type(index.max()))
