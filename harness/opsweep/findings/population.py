"""The judged cases of the operators that failed, as columns of traits to learn from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from opsweep.results.format import Failure
from opsweep.results.verdict_runs import split_runs
from opsweep.verdicts import FAILING
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList, id_prefix
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import Array
from opsweep_cases.groups import Group
from opsweep_cases.operators import main_dtype
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS
from opsweep_cases.traits.of_cases import traits_for

ABSENT = -1


class Population:
    """Cases are rows. Many rows share a configuration, so a trait is stored once for each configuration."""

    def __init__(self, groups: Iterable[tuple[Group, str]], failures: Sequence[Failure]) -> None:
        """Each group comes with its verdicts, as runs."""
        self._groups: list[Group] = []
        self.configurations: list[Configuration] = []
        traits: list[Traits] = []
        configuration_numbers: dict[object, dict[str, int]] = defaultdict(dict)
        failure_numbers = {failure["case"]: number for number, failure in enumerate(failures)}
        row_configurations: list[int] = []
        row_failures: list[int] = []
        group_sizes = []
        for group, runs in groups:
            prefix = id_prefix(group.op, group.dtypes)
            numbers = configuration_numbers[traits_of := traits_for(group.op, group.dtypes)]
            start, first_row = 0, len(row_configurations)
            for length, verdict in split_runs(runs):
                configurations, start = group.configurations[start : start + length], start + length
                if verdict == "pass":
                    row_failures += [ABSENT] * length
                elif verdict in FAILING:
                    # A graph whose node stands in for it is left out.
                    configurations = [
                        each for each in configurations if prefix + each.text in failure_numbers
                    ]
                    row_failures += [failure_numbers[prefix + each.text] for each in configurations]
                else:
                    continue
                for configuration in [
                    configuration for configuration in configurations if configuration.text not in numbers
                ]:
                    numbers[configuration.text] = len(traits)
                    self.configurations.append(configuration)
                    traits.append(traits_of(configuration))
                row_configurations += [numbers[configuration.text] for configuration in configurations]
            self._groups.append(group)
            group_sizes.append(len(row_configurations) - first_row)
        self._group = np.repeat(np.arange(len(group_sizes)), group_sizes)
        self.configuration, self.failure = np.array(row_configurations), np.array(row_failures)
        self.passes = self.failure == ABSENT
        self.elements = np.array([configuration.elements for configuration in self.configurations])[
            self.configuration
        ]

        self.words: dict[str, list[str]] = {}
        self._by_group = {
            "op": self._coded("op", [group.op for group in self._groups]),
            "dtype": self._coded("dtype", [main_dtype(group.op, group.dtypes) for group in self._groups]),
            "data": self._coded("data", [group.configurations[0].data for group in self._groups]),
        }
        self.by_configuration = self._trait_columns(traits)

    def _coded(self, name: str, words: Sequence[Any]) -> Array:
        self.words[name] = list(dict.fromkeys(words))
        codes = {word: code for code, word in enumerate(self.words[name])}
        return np.array([codes[word] for word in words], np.int16)

    def _trait_columns(self, traits: Sequence[Traits]) -> dict[str, Array]:
        """For the traits that some configuration has. Values are listed end to end, and then sorted out."""
        numbers = {name: number for number, name in enumerate((*FLAGS, *NUMBERS, *WORDS))}
        names = np.fromiter(map(numbers.__getitem__, chain.from_iterable(traits)), np.uint16)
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
            else self.by_configuration[name][self.configuration[rows]]
        )
        return codes

    def code_of(self, name: str, traits: Traits) -> int:
        """What a trait's column would hold for a case with these traits."""
        if name in WORDS:
            return (
                self.words[name].index(str(traits[name])) if traits.get(name) in self.words[name] else ABSENT
            )
        return int(traits.get(name, 0 if name in FLAGS else ABSENT))

    def values(self, field: str, rows: Array) -> tuple[str, ...]:
        return tuple(self.words[field][code] for code in np.flatnonzero(np.bincount(self.codes(field, rows))))

    def among(self, field: str, words: Sequence[str], rows: Array) -> Array:
        wanted: Array = np.array([word in words for word in self.words[field]])[self.codes(field, rows)]
        return wanted

    def case(self, row: int) -> Case:
        group = self._groups[self._group[row]]
        return CaseList(group.op, group.dtypes, [self.configurations[self.configuration[row]]])[0]
