"""A base for operators whose own family is one list of shapes and params."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from opsweep_cases.case import PLAIN, CaseError, Params, Variant
from opsweep_cases.case_set import CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Shapes

Try = tuple[Shapes, Params]


class Listing(Operator):
    """Define `patterns`. It may yield some that are invalid, which are dropped."""

    main_counts = (20, 1500)  # how many the main signature takes at the quick and the standard depth
    other_counts = (1, 30)

    def patterns(self) -> Iterable[Try]:
        raise NotImplementedError

    def valid(self, tries: Iterable[Try]) -> Iterator[Try]:
        """Each once."""
        for shapes, params in {
            (shapes, *params.values()): (shapes, params) for shapes, params in tries
        }.values():
            try:
                self.output_shape(shapes, params)
            except CaseError:
                continue
            yield shapes, params

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        main = self.main_signature[self.main_input]
        for dtypes in self.signatures:
            quick, standard = self.main_counts if dtypes[self.main_input] == main else self.other_counts
            count = by_depth(depth, quick=quick * (dtypes in self._quick_signatures()), standard=standard)
            yield CaseSet(self.name, dtypes, partial(self.listed, len(dtypes), "ordinary"), count)

    def _quick_signatures(self) -> Sequence[tuple[str, ...]]:
        """Each size of element."""
        sizes = ("bool", "int8", "float16", "int32", "float32", "int64")
        return [each for each in self.signatures if each[self.main_input] in sizes]

    @cache  # noqa: B019  an operator lives as long as the process
    def listed(self, input_count: int, data: str, variant: Variant = PLAIN) -> Sequence[Configuration]:
        tries = [each for each in _valid_patterns(self) if len(each[0]) == input_count]
        return LazyConfigurations(
            tries, lambda each: self.configuration(*each[0], params=each[1], data=data, variant=variant)
        )


@cache
def _valid_patterns(operator: Listing) -> list[Try]:
    return list(operator.valid(operator.patterns()))
