"""Cases of one operator and dtypes, held as configurations. A clean run needs few of them built."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import overload

from opsweep_cases.case import Case
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import OPERATORS


def id_prefix(op: str, dtypes: tuple[str, ...]) -> str:
    return f"{op}/{OPERATORS[op].spell_dtypes(dtypes)}/"


def configuration_of(case: Case) -> Configuration:
    return OPERATORS[case.op].configuration(
        *case.shapes, params=case.params, data=case.data, variant=case.variant, literals=case.literals
    )


class CaseList(Sequence[Case]):
    def __init__(self, op: str, dtypes: tuple[str, ...], configurations: Sequence[Configuration]) -> None:
        self.op = op
        self.operator = OPERATORS[op]
        self.dtypes = dtypes
        self.configurations = configurations
        self.prefix = id_prefix(op, dtypes)

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "CaseList":
        if isinstance(cases, CaseList):
            return cases
        return cls(cases[0].op, cases[0].dtypes, list(map(configuration_of, cases)))

    @cached_property
    def texts(self) -> list[str]:
        """What follows the prefix in each id."""
        return [configuration.text for configuration in self.configurations]

    def ids(self) -> Iterator[str]:
        return map(self.prefix.__add__, self.texts)

    def only(self, numbers: Sequence[int]) -> "CaseList":
        return CaseList(self.op, self.dtypes, [self.configurations[number] for number in numbers])

    def _case(self, configuration: Configuration) -> Case:
        return Case(
            self.prefix + configuration.text,
            self.op,
            configuration.shapes,
            self.dtypes,
            configuration.params,
            configuration.data,
            configuration.variant,
            configuration.literals,
        )

    def __len__(self) -> int:
        return len(self.configurations)

    def __iter__(self) -> Iterator[Case]:
        return map(self._case, self.configurations)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> "CaseList": ...
    def __getitem__(self, index: int | slice) -> "Case | CaseList":
        if isinstance(index, slice):
            return CaseList(self.op, self.dtypes, self.configurations[index])
        return self._case(self.configurations[index])
