"""Cases of one operator and dtypes, held as their forms. A clean run never needs most of them built."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import overload

from opsweep_cases.case import Case, new_case
from opsweep_cases.form import Form, form_of
from opsweep_cases.ids import id_prefix


class CaseList(Sequence[Case]):
    def __init__(self, op: str, dtypes: tuple[str, ...], forms: Sequence[Form]) -> None:
        self.op = op
        self.dtypes = dtypes
        self.forms = forms
        self.prefix = id_prefix(op, dtypes)

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "CaseList":
        if isinstance(cases, CaseList):
            return cases
        return cls(cases[0].op, cases[0].dtypes, list(map(form_of, cases)))

    @cached_property
    def texts(self) -> list[str]:
        """What follows the prefix in each id."""
        return [form.text for form in self.forms]

    def ids(self) -> Iterator[str]:
        return map(self.prefix.__add__, self.texts)

    def only(self, numbers: Sequence[int]) -> "CaseList":
        return CaseList(self.op, self.dtypes, [self.forms[number] for number in numbers])

    def _case(self, form: Form) -> Case:
        return new_case(
            self.prefix + form.text, self.op, form.shapes, self.dtypes, form.params, form.data, form.variant
        )

    def __len__(self) -> int:
        return len(self.forms)

    def __iter__(self) -> Iterator[Case]:
        return map(self._case, self.forms)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> "CaseList": ...
    def __getitem__(self, index: int | slice) -> "Case | CaseList":
        if isinstance(index, slice):
            return CaseList(self.op, self.dtypes, self.forms[index])
        return self._case(self.forms[index])
