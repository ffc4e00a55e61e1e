"""A known-failures file as text. What an update does not change stays as its author wrote it."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import tomlkit
import tomllib

from opsweep.known.baseline import STATES, Baseline
from opsweep.known.packing import listed_configurations, spell_set
from opsweep.known.reading import FORMAT, blaming, decoded, parse_draft, read_baseline, read_rule
from opsweep.known.rule import KnownFailure
from opsweep.text import one_line

# With the comments just above it, which TOML libraries would leave with the table before.
_TABLE_START = re.compile(
    r"""^(?:[ \t]*#.*\n)*[ \t]*\[\[[ \t]*["']?(?:failure|baseline)["']?[ \t]*\]\]""", re.I | re.M
)
_BASELINE_COMMENT = "# What failed, and how. `opsweep draft-known --update` writes this."


class RuleText:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.rule: KnownFailure = read_rule(_only_table(text)[1], "", 0)

    @classmethod
    def of(cls, keys: Mapping[str, Any], comments: Iterable[str]) -> "RuleText":
        lines = [*(f"# {one_line(comment, 400)}" for comment in comments), "[[failure]]", *_lines(keys)]
        return cls("\n".join(lines).replace('\nreason = ""\n', '\nreason = ""  # required: what causes it\n'))

    def set(self, key: str, value: str | None) -> None:
        """None removes the key."""
        document: Any = tomlkit.parse(self.text + "\n")
        [[table]] = document.values()
        _set(table, key, value)
        self.text = tomlkit.dumps(document).strip()
        self.rule = RuleText(self.text).rule


@dataclass
class Document:
    head: str = ""
    rules: list[RuleText] = field(default_factory=list)
    baselines: dict[Baseline, str] = field(default_factory=dict)  # each with its text

    @classmethod
    def parse(cls, content: bytes, name: str) -> "Document":
        """Raises KnownFailuresError."""
        rules, baselines = parse_draft(content, name)
        text = decoded(content)
        starts = [match.start() for match in _TABLE_START.finditer(text)]
        with blaming(name):
            if len(starts) != len(rules) + len(baselines):
                raise ValueError(
                    "for an update, each rule must start with a line [[failure]], and no other line"
                )
            document = cls(text[: starts[0]] if starts else text)
            for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
                key, table = _only_table(part := text[start:end])
                if key == "failure":
                    document.rules.append(RuleText(part))
                else:
                    document.baselines[read_baseline(table)] = part.strip()
        return document

    def put(self, baseline: Baseline, in_place_of: Baseline | None) -> None:
        """Its cases must be spelt out."""
        items = list(self.baselines.items())
        at = list(self.baselines).index(in_place_of) if in_place_of else len(items)
        items[at : at + 1] = [(baseline, _baseline_text(baseline))]
        self.baselines = dict(items)

    def text(self) -> str:
        head = tomlkit.parse(self.head.strip() + "\n" * bool(self.head.strip()))
        _set(head, "format", FORMAT)
        parts = [tomlkit.dumps(head).strip(), *(each.text for each in self.rules), *self.baselines.values()]
        return "\n\n".join(parts) + "\n"


def _only_table(text: str) -> tuple[str, dict[str, Any]]:
    [(key, [table])] = tomllib.loads(text).items()
    return key.lower(), table


def _set(table: Any, key: str, value: object) -> None:
    written = next((each for each in table if each.strip().lower() == key), key)
    if value is None:
        del table[written]
    else:
        table[written] = value


def _spelt(value: Any) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_spelt(key)} = {_spelt(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _lines(keys: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} = {_spelt(value[0] if isinstance(value, list | tuple) and len(value) == 1 else value)}"
        for key, value in keys.items()
    ]


def _baseline_text(baseline: Baseline) -> str:
    name, options, version, vector_level = baseline.setup
    setup = {"backend": name, "options": options, "version": version, "vector_level": vector_level}
    keys: dict[str, Any] = {key: value for key, value in setup.items() if value}
    keys |= {"depth": baseline.depth, "seed": baseline.seed, "edition": baseline.edition}
    cases = {}
    for prefix, by_state in baseline.cases.items():
        listed = listed_configurations(baseline.depth, baseline.edition, prefix)
        for state in sorted(by_state, key=STATES.index):
            cases[f'"{prefix}".{state}'] = spell_set(list(map(str, by_state[state])), listed)
    return "\n".join([_BASELINE_COMMENT, "[[baseline]]", *_lines(keys), "[baseline.cases]", *_lines(cases)])
