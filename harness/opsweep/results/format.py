"""The content of results.json. docs/results.md says what it means, and loading checks a file against it.

A key that a release adds must be NotRequired, since earlier files lack it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

FORMAT = 1


class SavedSelection(TypedDict):
    depth: str
    ops: Sequence[str]
    dtypes: Sequence[str]
    families: Sequence[str]
    case_ids: Sequence[str]
    tags: Sequence[str]
    marks: str
    keywords: str
    shard: NotRequired[str]
    skips: NotRequired[Sequence[str]]
    declined: NotRequired[str]
    first_cases_only: NotRequired[bool]
    budget: NotRequired[int]
    model_cases: NotRequired[Sequence[str]]


class Counts(TypedDict):
    counts: dict[str, int]  # by verdict
    known: int
    empty_passes: NotRequired[int]


class Totals(Counts):
    ran_on: dict[str, int]
    shared_out: NotRequired[dict[str, int]]
    reasons: dict[str, dict[str, int]]  # by verdict, and then by reason
    ops: dict[str, Counts]
    groups: dict[str, list[str]]  # the digest of each one's cases, and its verdicts


class SavedConvention(TypedDict):
    name: str
    source: str
    ops: Sequence[str]
    dtypes: Sequence[str]
    ulps: int


class RuleCounts(TypedDict):
    failures: int
    passes: int
    unseen: NotRequired[int]
    regressed: NotRequired[int]
    worsened: NotRequired[int]
    mended: NotRequired[int]


class RuleResults(RuleCounts):
    rule: str
    file: NotRequired[str]
    format: NotRequired[int]
    reason: str
    kind: NotRequired[str]
    link: str
    witness: str
    fixed: bool


class BackendResults(Totals):
    device: str
    description: dict[str, str]
    conventions: list[SavedConvention]
    features: Sequence[str]
    supported_operators: NotRequired[Mapping[str, Sequence[str]] | None]
    options: NotRequired[dict[str, str]]
    command: str
    known_failures: list[RuleResults]


class FailingCase(TypedDict):
    case: str
    op: str
    shapes: Sequence[Sequence[int]]
    dtypes: Sequence[str]
    message: str
    detail: NotRequired[dict[str, Any]]  # only the page's script reads it


class Standing(TypedDict, total=False):
    """What the known failures make of a failure."""

    rule: str
    unseen: bool
    refused_by: str
    baseline: str


class Failure(FailingCase, Standing):
    backend: str
    params: Mapping[str, Any]
    verdict: str
    known: bool
    family: str
    finding: NotRequired[int]
    error_kind: NotRequired[str]
    severity: NotRequired[str]
    target: NotRequired[str]
    needs_other_cases: NotRequired[bool]
    followed_by: NotRequired[Sequence[str]]
    rerun_options: NotRequired[str]
    node: NotRequired["Failure"]  # of a graph: the one that fails alone too


class SmallestCase(FailingCase):
    command: str


# A finding's rank, the most harmful first, with what each means.
RANKS = {
    "severe": "a crash, a memory fault, or a wrong result on everyday inputs",
    "refusal": "it refuses a plain case",
    "edge": "it takes extreme bounds or special values",
    "rounding": "the result is only slightly off",
}


class Unoptimised(TypedDict):
    option: str
    verdict: str


class Changes(TypedDict):
    """The ids of the cases with which a trigger was tested."""

    failing: Sequence[str]
    passing: Sequence[str]


class Example(TypedDict):
    """The part of a finding that comes of running cases again, or of the backend's own machine."""

    witness: str
    smallest: SmallestCase
    nearest_pass: str | None
    diagnosis: str | None
    repeats: str
    needs_other_cases: bool
    changes: NotRequired[Changes]
    fills_memory: NotRequired[bool]  # its cases ran with --fill-memory
    untested_trigger: NotRequired[bool]
    operands: NotRequired[Sequence[str]]  # the values that it needs: "the slope is infinite"
    call: NotRequired[str]  # "prelu(2, inf) gave NaN, not 2"
    unoptimised: NotRequired[Unoptimised]
    passes_on: NotRequired[Sequence[str]]  # the run's other backends that pass the smallest case
    script: str


class Finding(Example):
    backend: str
    count: int
    verdict: str
    verdicts: Sequence[str]
    known: bool
    rule: str | None
    ops: Sequence[str]
    dtypes: Sequence[str]
    kind: NotRequired[str]  # of its known failure
    rank: NotRequired[str]
    unsettled: NotRequired[str]  # what no specification says
    model_nodes: NotRequired[dict[str, list[str]]]  # the names of those that it concerns, by file
    trigger: str
    selectors: dict[str, Sequence[Any]]  # as a known-failure rule spells them
    shape_map: dict[str, Any] | None  # only the page's script reads it
    markdown: str
    reproducer: str
    onnx_files: NotRequired[dict[str, str]]  # a digest of each, by its path from the report folder
    summary: str


class ModelNode(TypedDict):
    name: str
    type: str
    op: str
    # Places in the selection's model_cases: of the node itself, and of its runs and neighbours.
    cases: list[int]
    related: list[int]
    reason: str  # why it has no case, with some or all of the input shapes


class Coverage(TypedDict):
    """The lists hold places in the model's nodes."""

    passed: int
    failed: list[int]
    uncovered: dict[str, list[int]]  # by reason
    related_unjudged: int  # of the cases of runs and neighbours


class SweptModel(TypedDict):
    file: str
    input_shapes: list[dict[str, str]]  # more than one where opsweep chose them
    nodes: list[ModelNode]  # without those that only hold a constant
    coverage: NotRequired[dict[str, Coverage]]  # by backend


class ShardFacts(TypedDict):
    plan: str
    planned_cases: int
    case_timeout: float
    launcher: str
    roster: dict[str, Any]  # the backends, as they go to pytest's workers
    origins: dict[str, str]


class Conclusion(TypedDict):
    status: str
    complete: bool
    problems: list[str]
    notices: list[str]


class Results(Conclusion):
    format: int
    opsweep: str
    started: str
    seconds: float
    seed: int
    selection: SavedSelection
    known_files: NotRequired[dict[str, str]]
    absent: dict[str, str]
    backends: dict[str, BackendResults]
    failures: list[Failure]
    findings: list[Finding]
    models: NotRequired[list[SweptModel]]
    part: NotRequired[ShardFacts]
