"""A backend as it was run: all that a rule may select it by."""

from collections.abc import Mapping
from typing import NamedTuple

from opsweep.driver.specs import Spec, full_name


class Setup(NamedTuple):
    name: str
    options: Mapping[str, str]  # with the backend's defaults
    version: str = ""
    vector_level: str = ""

    @classmethod
    def of(cls, name: str, options: Mapping[str, str], description: Mapping[str, str]) -> "Setup":
        return cls(name, options, description.get("version", ""), description.get("vector_level", ""))

    def is_named_by(self, spec: Spec) -> bool:
        """`spec` is in lower case, and may leave options out."""
        options = {(key.lower(), value.lower()) for key, value in self.options.items()}
        names = (full_name(self.name).lower(), self.name.lower().rpartition(":")[2])
        return full_name(spec.name).lower() in names and spec.options.items() <= options

    def is_on_device_of(self, other: "Setup") -> bool:
        """What passed on one device says nothing of another."""
        targets = {each.options["target"].lower() for each in (self, other) if "target" in each.options}
        return full_name(self.name) == full_name(other.name) and len(targets) < 2

    def likeness(self, other: "Setup") -> tuple[int, ...]:
        """Higher for a setup whose failures are more likely to be this one's."""
        differing = {key for key, _ in self.options.items() ^ other.options.items()} - {"python"}
        widths = {each.vector_level.partition("-")[0] for each in (self, other)}
        is_same_level = self.vector_level == other.vector_level
        return -len(differing), self.version == other.version, is_same_level, len(widths) == 1

    def __str__(self) -> str:
        return ", ".join(filter(None, [Spec(self.name, dict(self.options)).label, self.vector_level]))
