"""Operators that only move elements, as ONNX's Operators.md defines them."""

from opsweep_cases.kinds import by_name
from opsweep_references.by_element import Moved
from opsweep_references.conventions import InForce
from opsweep_references.reads import Reads
from opsweep_references.reference import Params, Shapes
from opsweep_references.walks import Walk, dense_axes, walk_reads


class _Transpose(Moved):
    """Axis i of the output is axis perm[i] of the input. Without perm, the axes are reversed."""

    name = "transpose"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        axes = dense_axes(shapes[0])
        moved = axes[::-1] if params["perm"] is None else [axes[source] for source in params["perm"]]
        extents, steps = (tuple(axis[part] for axis in moved) for part in (0, 1))
        return walk_reads(shapes[0], [Walk(0, extents, steps)])


class _Split(Moved):
    """Each output takes the next `split[i]` elements of the axis."""

    name = "split"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        extents, steps = map(list, zip(*dense_axes(shapes[0]), strict=True))
        axis, sizes, output = params["axis"], params["split"], params["output"]
        extents[axis] = sizes[output]
        return walk_reads(shapes[0], [Walk(steps[axis] * sum(sizes[:output]), tuple(extents), tuple(steps))])


BY_NAME = by_name(_Transpose(), _Split())
