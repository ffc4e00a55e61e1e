"""The part of torch's table for the indexing operators."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.expressions import Table
from opsweep_cases.case import Case
from opsweep_cases.indices import has_negative_indices
from opsweep_cases.operators.topk import may_have_ties

_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def _by_elements(case: Case) -> str:
    if has_negative_indices(case):
        raise Unsupported("torch's gather and scatter take no negative index")
    if case.op == "gather_elements":
        return "torch.gather({0}, {axis}, {1})"
    if reduction := _REDUCTIONS.get(case.params["reduction"]):
        return f"torch.scatter_reduce({{0}}, {{axis}}, {{1}}, {{2}}, {reduction!r})"
    return "torch.scatter({0}, {axis}, {1}, {2})"


def _gather_nd(case: Case) -> str:
    if case.params["batch_dims"]:
        raise Unsupported("torch's indexing has no batch axes")
    return "{0}[{1}.unbind(-1)]"


def _scatter_nd(case: Case) -> str:
    if case.params["reduction"] not in ("none", "add"):
        raise Unsupported("index_put overwrites or adds")
    return f"torch.index_put({{0}}, {{1}}.unbind(-1), {{2}}, {case.params['reduction'] == 'add'})"


def _one_hot(case: Case) -> str:
    is_last = case.params["axis"] in (-1, len(case.shapes[0]))
    if not is_last or case.dtypes[0] != "int64" or has_negative_indices(case, 0):
        raise Unsupported("torch's one_hot takes int64 indices inside the depth, and adds a last axis")
    return "{1}[torch.nn.functional.one_hot({0}, {depth})]"


def _topk(case: Case) -> str:
    if case.params["output"] and may_have_ties(case):
        raise Unsupported("torch.topk does not promise which of equal elements it names")
    return "torch.topk({0}, {k}, {axis}, bool({largest}), bool({sorted}))[{output}]"


INDEXING: Table = {
    "gather": lambda case: "{0}[" + ":, " * (case.params["axis"] % len(case.shapes[0])) + "{1}]",
    **dict.fromkeys(("gather_elements", "scatter_elements"), _by_elements),
    "gather_nd": _gather_nd,
    "scatter_nd": _scatter_nd,
    "one_hot": _one_hot,
    "topk": _topk,
}
