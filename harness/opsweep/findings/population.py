"""The judged cases of the operators that failed, as columns of traits to learn from."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from opsweep.results.verdict_runs import split_runs
from opsweep.verdicts import FAILING
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.dtypes import Array
from opsweep_cases.form import Form
from opsweep_cases.groups import Group
from opsweep_cases.ids import id_prefix
from opsweep_cases.traits import traits_of_form
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS, Traits

ABSENT = -1


class Population:
    """Cases are rows. Many rows share a form, so a trait is stored once for each form."""

    def __init__(self, groups: Iterable[tuple[Group, str]], failures: Sequence[Mapping[str, Any]]) -> None:
        """Each group comes with its verdicts, as runs."""
        self._groups: list[Group] = []
        self.forms: list[Form] = []
        traits: list[Traits] = []
        # `where` has its operands in another order, so it shares no form with the others.
        form_numbers: tuple[dict[str, int], ...] = ({}, {})
        failure_numbers = {failure["case"]: number for number, failure in enumerate(failures)}
        row_forms: list[int] = []
        row_failures: list[int] = []
        group_sizes = []
        for group, runs in groups:
            prefix = id_prefix(group.op, group.dtypes)
            numbers, start, first_row = form_numbers[group.op == "where"], 0, len(row_forms)
            for length, verdict in split_runs(runs):
                forms, start = group.forms[start : start + length], start + length
                if verdict == "pass":
                    row_failures += [ABSENT] * length
                elif verdict in FAILING:
                    row_failures += [failure_numbers[prefix + form.text] for form in forms]
                else:
                    continue
                for form in [form for form in forms if form.text not in numbers]:
                    numbers[form.text] = len(traits)
                    self.forms.append(form)
                    traits.append(traits_of_form(group.op, form))
                row_forms += [numbers[form.text] for form in forms]
            self._groups.append(group)
            group_sizes.append(len(row_forms) - first_row)
        self._group = np.repeat(np.arange(len(group_sizes)), group_sizes)
        self.form, self.failure = np.array(row_forms), np.array(row_failures)
        self.passes = self.failure == ABSENT
        self.elements = np.array([form.elements for form in self.forms])[self.form]

        self.words: dict[str, list[str]] = {}
        self._by_group = {
            "op": self._coded("op", [group.op for group in self._groups]),
            "dtype": self._coded("dtype", [group.dtypes[-1] for group in self._groups]),
            "data": self._coded("data", [group.forms[0].data for group in self._groups]),
        }
        self.by_form = self._trait_columns(traits)

    def _coded(self, name: str, words: Sequence[Any]) -> Array:
        self.words[name] = list(dict.fromkeys(words))
        codes = {word: code for code, word in enumerate(self.words[name])}
        return np.array([codes[word] for word in words], np.int16)

    def _trait_columns(self, traits: Sequence[Traits]) -> dict[str, Array]:
        """For the traits that some form has. All values are listed end to end, and then sorted out."""
        numbers = {name: number for number, name in enumerate((*FLAGS, *NUMBERS, *WORDS))}
        names = np.frombuffer(bytes(map(numbers.__getitem__, chain.from_iterable(traits))), np.uint8)
        values = np.fromiter(chain.from_iterable(map(dict.values, traits)), object, len(names))
        owners = np.arange(len(traits), dtype=np.int32).repeat(list(map(len, traits)))
        columns = {}
        for name, number in numbers.items():
            if not (own := np.flatnonzero(names == number)).size:
                continue
            columns[name] = np.zeros(len(traits), np.int8) if name in FLAGS else np.full(len(traits), ABSENT)
            columns[name][owners[own]] = (
                self._coded(name, values[own].tolist()) if name in WORDS else values[own]
            )
        return columns

    def codes(self, name: str, rows: Array) -> Array:
        """A trait of each row, or its op, dtype or data. A word comes as an index into `words[name]`."""
        codes: Array = (
            self._by_group[name][self._group[rows]]
            if name in self._by_group
            else self.by_form[name][self.form[rows]]
        )
        return codes

    def values(self, field: str, rows: Array) -> tuple[str, ...]:
        return tuple(self.words[field][code] for code in np.flatnonzero(np.bincount(self.codes(field, rows))))

    def among(self, field: str, words: Sequence[str], rows: Array) -> Array:
        wanted: Array = np.array([word in words for word in self.words[field]])[self.codes(field, rows)]
        return wanted

    def case(self, row: int) -> Case:
        group = self._groups[self._group[row]]
        return CaseList(group.op, group.dtypes, [self.forms[self.form[row]]])[0]
