"""A test of one trait, as people write it: "shrink", "not empty", "rank >= 5", "overflow = wrap"."""

import re
from typing import NamedTuple

from opsweep_cases.spelling import unknown
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS

_COMPARISON = re.compile(r"(\w+)\s*(<=|>=|==|=|<|>)\s*(\S+)")


class Condition(NamedTuple):
    trait: str
    relation: str  # "is" or "not" for a flag; otherwise "=", "<=" or ">="
    value: int | str = ""

    def holds(self, traits: Traits) -> bool:
        if self.relation in ("is", "not"):
            return (self.trait in traits) == (self.relation == "is")
        found = traits.get(self.trait)
        if found is None or self.relation == "=":
            return found == self.value
        return int(found) <= int(self.value) if self.relation == "<=" else int(found) >= int(self.value)

    def __str__(self) -> str:
        if self.relation in ("is", "not"):
            return self.trait if self.relation == "is" else f"not {self.trait}"
        return f"{self.trait} {self.relation} {self.value}"


def parse_condition(text: str) -> Condition:
    """Raises ValueError."""
    text = " ".join(text.lower().split())
    comparison = _COMPARISON.fullmatch(text)
    trait = comparison[1] if comparison else text.removeprefix("not ")
    if trait not in (known := [*FLAGS, *NUMBERS, *WORDS]):
        raise ValueError(unknown("trait", trait, known))
    if trait in FLAGS:
        if comparison:
            raise ValueError(f"{trait} is true or false: write {trait!r} or 'not {trait}'")
        return Condition(trait, "is" if text == trait else "not")
    relation, value = (comparison[2].replace("==", "="), comparison[3]) if comparison else ("", "")
    if trait in WORDS:
        if relation != "=":
            raise ValueError(f"{trait} is a word: write '{trait} = ...'")
        return Condition(trait, relation, value)
    if not value.isdecimal():
        raise ValueError(f"{trait} is a number: write something like '{trait} >= 2'")
    if relation in ("<", ">"):
        return Condition(trait, f"{relation}=", int(value) + (1 if relation == ">" else -1))
    return Condition(trait, relation, int(value))
