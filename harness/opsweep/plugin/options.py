"""The command-line options, and their checks."""

import ast
import math
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import pytest

from opsweep.backend import BadOption
from opsweep.driver.specs import Spec, parse_specs
from opsweep.known.reading import KnownFailuresError, format_of, parse_known_failures, read_content
from opsweep.known.rule import KnownFailure
from opsweep.plugin.model_options import read_models
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT, TAGS, Settings
from opsweep.sweep.shards import Shard, parse_shard
from opsweep.text import one_line
from opsweep_cases.case import CaseError
from opsweep_cases.case_set import DEPTHS
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.families import FAMILIES
from opsweep_cases.groups import Selection
from opsweep_cases.operators import DATA_KINDS, OP_NAMES, ops_named
from opsweep_cases.parse import parse_case
from opsweep_cases.spelling import choose, unknown

_SKIPPABLE: dict[str, tuple[str, Callable[[list[str]], tuple[str, ...]]]] = {
    "op": ("operator or kind", lambda values: _ops(values)),
    "dtype": ("dtype", lambda values: _names("dtype", values, DTYPES)),
    "data": ("kind of data", lambda values: _names("kind of data", values, DATA_KINDS)),
}
_SWEEP_OPTIONS = ("backend", "op", "dtype", "family", "case", "model", "budget", "known_failures")


def refuse_idle_options(config: pytest.Config) -> None:
    """For a session that will not collect the sweep, and so would pass without having run it."""
    for name in (name for name in _SWEEP_OPTIONS if getattr(config.option, name)):
        raise pytest.UsageError(
            f"--{name.replace('_', '-')} is for opsweep's sweep, which is not among these tests; "
            "use `opsweep run`, or call opsweep.check in a test"
        )


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("opsweep", "opsweep").addoption

    def repeatable(name: str, metavar: str, text: str) -> None:
        add(name, action="append", default=[], metavar=metavar, help=f"{text} Repeatable.")

    repeatable(
        "--backend",
        "NAME[,key=value]",
        "A built-in name, all, file.py:Class, module:Class or an entry point.",
    )
    repeatable("--op", "OP", "Only this operator, or this kind of them: see `opsweep ops`.")
    repeatable("--dtype", "DTYPE", "Only cases with an input of this dtype.")
    repeatable("--family", "FAMILY", f"Only this family: {', '.join(FAMILIES)}.")
    for field, (what, _) in _SKIPPABLE.items():
        repeatable(f"--skip-{field}", field.upper(), f"Count the cases of this {what} as skipped.")
    repeatable("--case", "ID", "Only this case, whatever its tags.")
    repeatable("--model", "FILE", "Only the cases of this ONNX model, in place of the families.")
    repeatable("--input-shape", "NAME:1x128", "The shape of a model's input that has symbolic extents.")
    repeatable("--enable-tag", "TAG", "Run long, large or undefined cases as well.")
    repeatable("--known-failures", "FILE", "Expected failures, in TOML.")
    add("--depth", default="standard", metavar="DEPTH", help="quick, standard (the default) or full.")
    add("--budget", metavar="N", help="At most N cases for each backend, the most telling first.")
    add("--seed", default="0", metavar="N", help="Changes the input data.")
    add(
        "--case-timeout",
        default=f"{DEFAULT_CASE_TIMEOUT:g}",
        metavar="SECONDS",
        help="The limit for one case.",
    )
    add(
        "--declined",
        default="fallback",
        metavar="VERDICT",
        help="For a case that another target ran: fallback (the default), which fails, or unsupported.",
    )
    add("--shard", metavar="I/N", help="Only part I of N, from 1. `opsweep merge` joins the parts.")
    add("--report-dir", default="reports", metavar="DIR", help="Where index.html and results.json go.")
    add("--check-heap", action="store_true", help="Have glibc abort a worker that overruns a block.")
    add("--fill-memory", action="store_true", help="Have glibc fill a worker's new memory with one byte.")
    add("--in-process", action="store_true", help="Run backends without a worker, for a debugger.")
    parser.addini("opsweep_launcher", "The command with which reruns start.", default="pytest")


def read_specs(config: pytest.Config) -> list[Spec]:
    try:
        return [
            replace(each, check_heap=config.option.check_heap, fill_memory=config.option.fill_memory)
            for each in parse_specs(config.option.backend)
        ]
    except BadOption as error:
        raise pytest.UsageError(str(error)) from None


def read_settings(config: pytest.Config) -> Settings:
    option = config.option
    try:
        cases = list(dict.fromkeys(map(parse_case, option.case)))
    except CaseError as error:
        raise pytest.UsageError(str(error)) from None
    known_files, known_failures = _known_failures(config)
    if cases and option.family:
        raise pytest.UsageError("--case names cases outside any family, so it cannot go with --family")
    if option.model and (cases or option.family):
        raise pytest.UsageError("--model brings its own cases, so it cannot go with --case or --family")
    budget = 0 if option.budget is None else _budget(option.budget)
    model_cases, models = read_models(config)
    selection = Selection(
        depth=_name("depth", option.depth.removesuffix(","), DEPTHS),
        ops=_ops(option.op),
        dtypes=_names("dtype", option.dtype, DTYPES),
        families=_names("family", option.family, FAMILIES),
        case_ids=tuple(case.id for case in cases),
        # A gate that was set up before there were newer cases stays green, and says what it leaves out.
        first_cases_only={format_of(content) for content, _ in known_files} == {1} and not models,
        model_cases=model_cases,
    )
    for case in (case for case in cases if not selection.admits(case.op, case.dtypes)):
        raise pytest.UsageError(f"--op or --dtype would leave out --case={case.id}; drop one of them")
    enabled = {*_names("tag", option.enable_tag, TAGS), *_tags_asked_for(option.markexpr)}
    return Settings(
        selection,
        seed=_seed(option.seed),
        enabled_tags=tuple(tag for tag in TAGS if tag in enabled),
        case_timeout=_seconds(option.case_timeout),
        in_process=option.in_process,
        report_dir=config.invocation_params.dir / Path(option.report_dir).expanduser(),
        known_failures=known_failures,
        known_files=known_files,
        skips=tuple(
            f"{field}={name}"
            for field, (_, read) in _SKIPPABLE.items()
            for name in read(getattr(option, f"skip_{field}"))
        ),
        declined=_name("verdict", option.declined, ("fallback", "unsupported")),
        check_heap=option.check_heap,
        fill_memory=option.fill_memory,
        budget=budget,
        models=models,
        model_options=(
            *(f"--model={each}" for each in option.model),
            *(f"--input-shape={each}" for each in option.input_shape),
        ),
        shard=_shard(option.shard),
        launcher=config.getini("opsweep_launcher"),
    )


def _known_failures(config: pytest.Config) -> tuple[tuple[tuple[bytes, str], ...], tuple[KnownFailure, ...]]:
    names = dict.fromkeys(config.option.known_failures)
    try:
        paths = {name: config.invocation_params.dir / Path(name).expanduser() for name in names}
        files = tuple((read_content(path, name), name) for name, path in paths.items())
        return files, tuple(rule for file in files for rule in parse_known_failures(*file))
    except KnownFailuresError as error:
        raise pytest.UsageError(one_line(str(error), 1000)) from None


def _ops(values: list[str]) -> tuple[str, ...]:
    return ops_named(_names("operator", values, OP_NAMES))


def _names(what: str, values: list[str], choices: Collection[str]) -> tuple[str, ...]:
    words = [word for value in values for word in value.strip().removesuffix(",").split(",")]
    return tuple(dict.fromkeys(_name(what, word, choices) for word in words))


def _name(what: str, word: str, choices: Collection[str]) -> str:
    try:
        return choose(what, word, choices)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def _seed(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise pytest.UsageError(f"--seed takes a whole number, not {text!r}") from None


def _shard(text: str | None) -> Shard | None:
    try:
        return None if text is None else parse_shard(text)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def _budget(text: str) -> int:
    """As people write a large number: 27000, 27,000 or 27_000."""
    if not re.fullmatch(r"[1-9][0-9]{0,11}|[1-9][0-9]{0,2}([,_][0-9]{3}){1,3}", text.strip()):
        raise pytest.UsageError(f"--budget takes a number of cases from 1, such as 20000, not {text!r:.40}")
    return int(text.replace(",", ""))


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise pytest.UsageError(f"--case-timeout takes a positive number of seconds, not {text!r}")
    return seconds


def _tags_asked_for(expression: str) -> set[str]:
    """The tags that a `-m` expression names other than under a `not`."""

    def asked(node: ast.AST, negated: bool) -> set[str]:
        if isinstance(node, ast.Name):
            # pytest would let "not lnog" select everything.
            if node.id not in TAGS:
                raise pytest.UsageError(unknown("tag", node.id, TAGS))
            return set() if negated else {node.id}
        flips = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        return set().union(*(asked(child, negated != flips) for child in ast.iter_child_nodes(node)))

    try:
        return asked(ast.parse(expression.strip()), negated=False)
    except SyntaxError:
        return set()  # pytest reports it
