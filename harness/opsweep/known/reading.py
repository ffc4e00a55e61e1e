"""Reads a known-failures file, however a person saved it, or says exactly what is wrong."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomllib
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opsweep.backend import BadOption
from opsweep.driver.specs import Spec, every_name, split_specs
from opsweep.judging.severity import SEVERITIES
from opsweep.known import tables
from opsweep.known.baseline import STATES, Baseline
from opsweep.known.packing import Packed, read_member
from opsweep.known.rule import KINDS, KnownFailure
from opsweep.known.setup import Setup
from opsweep.known.tables import Table
from opsweep.vector_level import VECTOR_LEVELS
from opsweep.verdicts import FAILING
from opsweep_cases.case_set import DEPTHS, EDITION, FIRST_EDITION
from opsweep_cases.conditions import Condition, parse_condition
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.editions import edition_of
from opsweep_cases.operators import DATA_KINDS, OP_NAMES, OPS, ops_named
from opsweep_cases.parse import parse_case
from opsweep_cases.spelling import choose

FORMAT = 2

_SELECTORS = ("case", "op", "dtype", "data", "when", "message")
_FIRST_KEYS = ("reason", "witness", "link", "varying", "backend", "versions", "verdict", *_SELECTORS)
_LATER_KEYS = ("kind", "worst", "vector_level", "intermittent")
_BASELINE_KEYS = ("backend", "options", "version", "vector_level", "depth", "seed", "edition", "cases")


class KnownFailuresError(Exception):
    pass


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, BadOption) as error:
        raise KnownFailuresError(f"{place}: {error}") from None
    except RecursionError:
        raise KnownFailuresError(f"{place}: its brackets are nested too deeply") from None


def read_known_failures(path: Path, name: str) -> list[KnownFailure]:
    """`name` is the path as the user wrote it."""
    return parse_known_failures(read_content(path, name), name)


def read_content(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise KnownFailuresError(f"cannot read {name}: {error.strerror}") from None


def parse_known_failures(content: bytes, name: str) -> list[KnownFailure]:
    rules, _ = parse_draft(content, name)
    for rule in rules:
        if not rule.reason:
            raise KnownFailuresError(f"{rule.name}: reason is required: say what causes the failure")
    return rules


def parse_draft(content: bytes, name: str) -> tuple[list[KnownFailure], list[Baseline]]:
    """A draft may still lack reasons."""
    with blaming(name):
        document = tables.with_keys(tomllib.loads(decoded(content)), ("format", "failure", "baseline"))
        version = _format(document)
        for key, what in (("failure", "rule"), ("baseline", "baseline")):
            if not tables.are_tables(document.setdefault(key, [])):
                raise ValueError(f"each {what} starts with [[{key}]], in double brackets")
        if document["baseline"] and version == 1:
            raise ValueError("a baseline needs format = 2 at the top of the file")
    rules, baselines = [], []
    for number, table in enumerate(document["baseline"], 1):
        with blaming(f"{name}, baseline {number}"):
            baselines.append(read_baseline(table))
    for number, table in enumerate(document["failure"], 1):
        with blaming(f"{name}, rule {number}"):
            rules.append(read_rule(table, name, number, version, tuple(baselines)))
    return rules, baselines


def format_of(content: bytes) -> int:
    """Of a file that has been parsed without an error."""
    return _format(tomllib.loads(decoded(content)))


def _format(document: Table) -> int:
    version = document.get("format", 1)
    if str(version) not in map(str, range(1, FORMAT + 1)):
        raise ValueError(f"it has format {version!r:.40}, and this opsweep reads up to format {FORMAT}")
    return int(version)


def decoded(data: bytes) -> str:
    try:
        text = data.decode(
            "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_rule(
    table: Table, file: str, number: int, version: int = FORMAT, baselines: tuple[Baseline, ...] = ()
) -> KnownFailure:
    table = tables.with_keys(table, _FIRST_KEYS + _LATER_KEYS)
    if version == 1 and (later := [key for key in _LATER_KEYS if key in table]):
        raise ValueError(f"{later[0]} needs format = 2 at the top of the file")
    if not tables.text(table, "witness"):
        raise ValueError("witness is required: name one case that fails")
    witness = parse_case(tables.text(table, "witness"))
    patterns = tuple(map(str.lower, tables.texts(table, "case")))
    specs = [spec for text in tables.texts(table, "backend") for spec in split_specs(text.lower())]
    rule = KnownFailure(
        file=file,
        number=number,
        format=version,
        reason=tables.text(table, "reason"),
        witness=witness.id,
        kind=tables.name(table, "kind", KINDS),
        link=tables.text(table, "link"),
        varying=tables.flag(table, "varying"),
        intermittent=tables.flag(table, "intermittent"),
        backends=tuple(map(_backend, specs)),
        versions=_versions(tables.text(table, "versions")),
        vector_levels=tables.names(table, "vector_level", VECTOR_LEVELS),
        # A rule that selects nothing else is about its witness alone, not about every case.
        cases=patterns if table.keys() & set(_SELECTORS) else (witness.id,),
        ops=ops_named(tables.names(table, "op", OP_NAMES)),
        dtypes=tables.names(table, "dtype", DTYPES),
        data=tables.names(table, "data", DATA_KINDS),
        alternatives=_alternatives(table["when"]) if "when" in table else (),
        verdicts=tables.names(table, "verdict", FAILING),
        worst=tables.name(table, "worst", SEVERITIES),
        messages=tables.texts(table, "message"),
        baselines=baselines,
    )
    if version == 1 and edition_of(witness) > FIRST_EDITION:
        raise ValueError(f"a rule for {witness.id} needs format = 2 at the top of the file")
    if not (rule.may_cover(witness) and rule.covers(witness)):
        raise ValueError(f"the rule does not cover its own witness, {witness.id}")
    return rule


def _backend(spec: Spec) -> Spec:
    if ":" in spec.name:
        return spec
    return Spec(choose("backend", spec.name, [name.lower() for name in every_name()]), spec.options)


def _versions(text: str) -> SpecifierSet | None:
    try:
        return SpecifierSet(f"=={text}" if text[0].isdigit() else text) if text else None
    except InvalidSpecifier:
        raise ValueError(f"versions reads like '>=1.18,<1.27', not {text!r}") from None


def _alternatives(value: Any) -> tuple[tuple[Condition, ...], ...]:
    is_nested = isinstance(value, list) and bool(value) and all(isinstance(item, list) for item in value)
    return tuple(
        tuple(map(parse_condition, tables.texts_in("when", texts)))
        for texts in (value if is_nested else [value])
    )


def read_baseline(table: Table) -> Baseline:
    table = tables.with_keys(table, _BASELINE_KEYS)
    for key in ("backend", "depth"):
        if not tables.text(table, key):
            raise ValueError(f"{key} is required")
    if not FIRST_EDITION <= (edition := tables.whole_number(table, "edition")) <= EDITION:
        raise ValueError(
            f"it is for edition {edition} of the cases, and this opsweep has {EDITION}: upgrade it"
        )
    options, cases = tables.subtable(table, "options"), tables.subtable(table, "cases")
    if not all(isinstance(value, str) for value in options.values()):
        raise ValueError("each option takes text in quotes")
    setup = Setup(
        tables.text(table, "backend"),
        options,
        tables.text(table, "version"),
        tables.text(table, "vector_level"),
    )
    return Baseline(
        setup,
        tables.name(table, "depth", DEPTHS),
        edition,
        tables.whole_number(table, "seed"),
        {_prefix(prefix): _members_by_state(prefix, tables.subtable(cases, prefix)) for prefix in cases},
    )


def _prefix(text: str) -> str:
    op, _, dtypes = text.partition("/")
    return f"{choose('op', op, OPS)}/{','.join(choose('dtype', name, DTYPES) for name in dtypes.split(','))}"


def _members_by_state(prefix: str, table: Table) -> dict[str, list[str | Packed]]:
    try:
        states = tables.with_keys(table, STATES)
        return {state: list(map(read_member, tables.texts(states, state))) for state in states}
    except ValueError as error:
        raise ValueError(
            f"the line for {prefix} is damaged: {error}; delete it, and update the file"
        ) from None
