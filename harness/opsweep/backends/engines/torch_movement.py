"""The part of torch's table for operators that move elements."""

from opsweep.backend import Unsupported
from opsweep.backends.engines.expressions import Table, operands_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.assembling import pads_by_axis
from opsweep_cases.operators.movement import permutation

_MODES = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}


def _reshape(case: Case) -> str:
    if 0 in case.params["shape"] and not case.params["allowzero"]:
        raise Unsupported("in torch a 0 copies no extent")
    return "{0}.reshape({shape})"


def _flatten(case: Case) -> str:
    if (
        (axis := case.params["axis"]) not in (1, 1 - len(case.shapes[0]))
        or not axis
        or len(case.shapes[0]) < 2
    ):
        raise Unsupported("torch.flatten merges one run of axes")
    return "{0}.flatten(1)"


def _unsqueeze(case: Case) -> str:
    if len(case.params["axes"]) > 1:
        raise Unsupported("torch.unsqueeze adds one axis")
    return "{0}.unsqueeze(*{axes})"


def _depth_to_space(case: Case) -> str:
    if case.params["mode"] != "CRD":
        raise Unsupported("pixel_shuffle has the mode CRD")
    return "torch.pixel_shuffle({0}, {blocksize})"


def _pad(case: Case) -> str:
    x, mode = case.shapes[0], case.params["mode"]
    pads = tuple(pad for pair in reversed(pads_by_axis(len(x), case.params)) for pad in pair)
    if mode == "constant":
        if len(case.shapes) > 1 and case.dtypes[0] in ("int64", "uint64") and case.data != "ordinary":
            raise Unsupported("torch takes the constant value as a float")
        return f"torch.nn.functional.pad({{0}}, {pads}{', value={1}.item()' * (len(case.shapes) > 1)})"
    if case.dtypes[0] not in FLOATS:
        raise Unsupported(f"torch documents its {_MODES[mode]} padding for floats")
    count = min(len(x) - 1, 3)
    if not 1 < len(x) < 6 or any(pads[2 * count :]) or 0 in (*x, *output_shape(case)):
        raise Unsupported(f"torch's {_MODES[mode]} padding is for the last axes of images that are not empty")
    return f"torch.nn.functional.pad({{0}}, {pads[: 2 * count]}, {_MODES[mode]!r})"


def _range(case: Case) -> str:
    if (case.params["limit"] - case.params["start"]) * case.params["delta"] < 0:
        raise Unsupported("torch.arange needs its limit on the side that it steps to")
    return "torch.arange({0}.item(), {1}.item(), {2}.item(), dtype={0}.dtype, device={0}.device)"


MOVEMENT: Table = {
    "transpose": lambda case: f"{{0}}.permute({permutation(len(case.shapes[0]), case.params)})",
    "split": "torch.split({0}, {split}, {axis})[{output}]",
    "reshape": _reshape,
    "flatten": _flatten,
    "squeeze": lambda case: "{0}.squeeze({axes})" if case.params["axes"] else "{0}.squeeze()",
    "unsqueeze": _unsqueeze,
    "identity": "{0}",
    "expand": "{0}.expand(torch.broadcast_shapes({0}.shape, {shape}))",
    "tile": "{0}.tile({repeats})",
    "depth_to_space": _depth_to_space,
    "concat": lambda case: f"torch.cat([{operands_of(case)}], {{axis}})",
    "pad": _pad,
    "trilu": lambda case: f"torch.{'triu' if case.params['upper'] else 'tril'}({{0}}, {{k}})",
    "range": _range,
}
