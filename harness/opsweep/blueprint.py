"""What a batch's shapes and params settle, whatever its dtypes and whichever operator has them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.data import input_sizes
from opsweep_cases.dtypes import Array
from opsweep_references.conventions import InForce
from opsweep_references.expectation import Gather, expect, gathers

_MAX_ELEMENTS_KEPT = 1 << 21


class Blueprint:
    """Batches that list the same forms share one, if their slices follow the same convention."""

    def __init__(self, cases: Sequence[Case], conventions: InForce) -> None:
        self.input_sizes = input_sizes(cases)
        # Their operator and dtype are the first batch's, and no part of the blueprint.
        self._expectations = [expect(c.op, c.shapes, c.dtypes, c.params, conventions) for c in cases]
        self.output_shapes = [each.reads.shape for each in self._expectations]
        self.output_sizes = np.array([each.reads.size for each in self._expectations], np.int64)
        self._uses = 0
        self._kept: list[Gather] | None = None

    def gathers(self, starts: Sequence[Array]) -> Iterable[Gather]:
        """For all of the cases. They are kept once a second batch has asked."""
        self._uses += 1
        if self._kept is not None:
            return self._kept
        planned = gathers(self._expectations, starts)
        is_shared = self._uses > 1 and self.output_sizes.sum() <= _MAX_ELEMENTS_KEPT
        return self._keeping(planned) if is_shared else planned

    def _keeping(self, planned: Iterable[Gather]) -> Iterator[Gather]:
        kept = []
        for gather in planned:
            kept.append(gather._replace(indices=list(map(_narrowed, gather.indices))))
            yield gather
        self._kept = kept


def _narrowed(index: Array) -> Array:
    return index.astype(np.min_scalar_type(index.max()))
