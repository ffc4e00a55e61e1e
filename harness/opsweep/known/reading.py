"""Reads a known-failures file, however a person saved it, or says exactly what is wrong."""

import codecs
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomllib
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opsweep.backend import BadOption
from opsweep.driver.specs import Spec, every_name, split_specs
from opsweep.known.rule import KnownFailure
from opsweep.verdicts import FAILING
from opsweep_cases.case import DATA_KINDS
from opsweep_cases.conditions import Condition, parse_condition
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.operators import OPS
from opsweep_cases.parse import parse_case
from opsweep_cases.spelling import unknown

FORMAT = 1

_SELECTORS = ("case", "op", "dtype", "data", "when", "message")
_KEYS = ("reason", "witness", "link", "varying", "backend", "versions", "verdict", *_SELECTORS)


class KnownFailuresError(Exception):
    pass


def read_known_failures(path: Path, name: str) -> list[KnownFailure]:
    """`name` is the path as the user wrote it."""
    return parse_known_failures(read_content(path, name), name)


def read_content(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise KnownFailuresError(f"cannot read {name}: {error.strerror}") from None


def parse_known_failures(content: bytes, name: str) -> list[KnownFailure]:
    try:
        document = _with_keys(tomllib.loads(_decoded(content)), ("format", "failure"))
        if str(document.get("format", FORMAT)) != str(FORMAT):
            raise ValueError(f"it has format {document['format']!r}, and this opsweep reads format {FORMAT}")
        tables = document.get("failure", [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise ValueError("each rule starts with [[failure]], in double brackets")
    except ValueError as error:
        raise KnownFailuresError(f"{name}: {error}") from None
    rules = []
    for number, table in enumerate(tables, 1):
        try:
            rules.append(_rule(f"{name}, rule {number}", _with_keys(table, _KEYS)))
        except (ValueError, BadOption) as error:
            raise KnownFailuresError(f"{name}, rule {number}: {error}") from None
    return rules


def _decoded(data: bytes) -> str:
    try:
        text = data.decode(
            "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _with_keys(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower()
        if name not in keys:
            raise ValueError(unknown("key", key, keys))
        if name in lowered:
            # TOML keeps [[Failure]] apart from [[failure]], and their order is lost.
            if name != "failure" or not isinstance(value, list) or not isinstance(lowered[name], list):
                raise ValueError(f"{name} is given twice")
            value = lowered[name] + value
        lowered[name] = value
    return lowered


def _texts(key: str, value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(text, str) and text.strip() for text in values):
        raise ValueError(f"{key} takes text in quotes, or a list of such, and none may be empty")
    return tuple(text.strip() for text in values)


def _text(table: Mapping[str, Any], key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str):
        raise ValueError(f"{key} takes text in quotes")
    return value.strip()


def _rule(name: str, table: Mapping[str, Any]) -> KnownFailure:
    def listed(key: str) -> tuple[str, ...]:
        return _texts(key, table[key]) if key in table else ()

    def names(key: str, choices: Collection[str]) -> tuple[str, ...]:
        for word in listed(key):
            if word.lower() not in choices:
                raise ValueError(unknown(key, word, choices))
        return tuple(word.lower() for word in listed(key))

    for key, purpose in (("reason", "say what causes the failure"), ("witness", "name one case that fails")):
        if not _text(table, key):
            raise ValueError(f"{key} is required: {purpose}")
    if not isinstance(table.get("varying", False), bool):
        raise ValueError("varying is true or false, without quotes")
    witness = parse_case(_text(table, "witness").lower())
    rule = KnownFailure(
        name=name,
        reason=_text(table, "reason"),
        witness=witness.id,
        link=_text(table, "link"),
        varying=table.get("varying", False),
        backends=tuple(_backend(spec) for text in listed("backend") for spec in split_specs(text.lower())),
        versions=_versions(_text(table, "versions")),
        # A rule that selects nothing else is about its witness alone, not about every case.
        cases=tuple(map(str.lower, listed("case"))) if table.keys() & set(_SELECTORS) else (witness.id,),
        ops=names("op", OPS),
        dtypes=names("dtype", DTYPES),
        data=names("data", DATA_KINDS),
        alternatives=_alternatives(table["when"]) if "when" in table else (),
        verdicts=names("verdict", FAILING),
        messages=listed("message"),
    )
    if not (rule.may_cover(witness) and rule.covers(witness)):
        raise ValueError(f"the rule does not cover its own witness, {witness.id}")
    return rule


def _backend(spec: Spec) -> Spec:
    if ":" not in spec.name and spec.name not in (names := [name.lower() for name in every_name()]):
        raise ValueError(unknown("backend", spec.name, names))
    return spec


def _versions(text: str) -> SpecifierSet | None:
    try:
        return SpecifierSet(f"=={text}" if text[0].isdigit() else text) if text else None
    except InvalidSpecifier:
        raise ValueError(f"versions reads like '>=1.18,<1.27', not {text!r}") from None


def _alternatives(value: Any) -> tuple[tuple[Condition, ...], ...]:
    is_nested = isinstance(value, list) and bool(value) and all(isinstance(item, list) for item in value)
    return tuple(
        tuple(map(parse_condition, _texts("when", texts))) for texts in (value if is_nested else [value])
    )
