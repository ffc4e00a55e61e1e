"""Conv and ConvTranspose, as ONNX's Operators.md defines them.

An output is a sum of products, in any order. Winograd's method and the FFT also mix each output with its
neighbours, so there is an absolute bound as well. On whole numbers it is a quarter, below half of any term.
"""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, flushed
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.operators.reduce import most_telling
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import Sums, product_intervals, widened
from opsweep_references.windows import joined, sliding_taps, spreading_taps

_WHOLE_SLACK = 0.25
_ROUNDINGS_OF_A_TRANSFORM = 4


class _Conv(Computed):
    name = "conv"
    _taps = staticmethod(sliding_taps)

    def _filters(self, w: Array, groups: int) -> Array:
        """By group, output channel of the group, and then input channel and place in the kernel together."""
        return w.reshape(groups, len(w) // groups, -1)

    def _output_channels(self, w: Shape, groups: int) -> int:
        return w[0]

    def _patches(self, x: Array, kernel: Shape, params: Params, padding: int = 0) -> Array:
        """By image, group, output place, and then as a filter is."""
        places, groups = joined(self._taps(x.shape[2:], kernel, params), x.shape[2:]), params["group"]
        grouped = x.reshape(len(x), groups, x.shape[1] // groups, prod(x.shape[2:]))
        read = np.where(places < 0, x.dtype.type(padding), grouped[..., np.maximum(places, 0)])
        return read.swapaxes(2, 3).reshape(len(x), groups, len(places), grouped.shape[2] * places.shape[1])

    def _sums(self, inputs: Sequence[Array], params: Params) -> Sums:
        x, w, *bias = map(widened, inputs)
        patches, filters = self._patches(x, w.shape[2:], params), self._filters(w, params["group"])
        of_each_image = np.broadcast_to(filters, (len(x), *filters.shape))
        addends = (np.tile(each.repeat(patches.shape[2]), len(x)) for each in bias)
        return Sums.of_products(of_each_image, patches, *addends)

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        x, w = shapes[:2]
        return (x[0], self._output_channels(w, params["group"]), *map(len, self._taps(x[2:], w[2:], params)))

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        x, w, *bias = map(widened, inputs)
        patches, filters = self._patches(x, w.shape[2:], params), self._filters(w, params["group"])
        sums = filters @ patches.swapaxes(2, 3)
        return sum((each.reshape(params["group"], -1, 1) for each in bias), sums).astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        x, dtype = inputs[0], inputs[0].dtype
        is_whole = all((widened(each) == np.rint(widened(each))).all() for each in inputs)
        for image in (x, flushed(x, dtype)) if FLUSHING in conventions and not is_whole else (x,):
            sums = self._sums([image, *inputs[1:]], params)
            sizes = sums.magnitude
            slack: Array | float = _ROUNDINGS_OF_A_TRANSFORM * ulp.unit_roundoff(dtype) * sizes
            if is_whole:
                slack = min(_WHOLE_SLACK, float(sizes.max(initial=0)))
            yield from product_intervals(sums, dtype, conventions, slack)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        x, w, *bias = (np.arange(each.size).reshape(each.shape) for each in inputs)
        patches, filters = self._patches(x, w.shape[2:], params, -1), self._filters(w, params["group"])
        image, group, channel, place = np.unravel_index(at, (len(x), *filters.shape[:2], patches.shape[2]))
        of_x, of_w = patches[image, group, place], filters[group, channel]
        reads: list[Sequence[Array]] = [
            [row[inside] for row, inside in zip(own, of_x >= 0, strict=True)] for own in (of_x, of_w)
        ]
        return reads + [list((group * filters.shape[1] + channel)[:, None])] * len(bias)

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        x, w = inputs[:2]
        patches = self._patches(x, w.shape[2:], params)
        telling = most_telling(patches.reshape(-1, patches.shape[-1])).reshape(
            len(x), params["group"], 1, patches.shape[2]
        )
        return [telling.repeat(self._filters(w, params["group"]).shape[1], axis=2)]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def flipped_kernel(x: Array, w: Array, *bias: Array) -> Array:
            return self.result([x, np.flip(w, tuple(range(2, w.ndim))), *bias], params, conventions)

        yield self.gave_instead("the kernel was flipped", params, conventions, flipped_kernel)
        if len(dtypes) == 3:
            yield self.gave_instead(
                "the bias was left out",
                params,
                conventions,
                lambda x, w, _: self.result([x, w], params, conventions),
            )
        other = "SAME_LOWER" if params["auto_pad"] == "SAME_UPPER" else "SAME_UPPER"
        if params["auto_pad"].startswith("SAME") or params.get("output_shape"):
            yield self.as_mistake(
                "the odd pad went to the other end", {**params, "auto_pad": other}, conventions
            )


class _ConvTranspose(_Conv):
    name = "conv_transpose"
    _taps = staticmethod(spreading_taps)

    def _filters(self, w: Array, groups: int) -> Array:
        by_input = w.reshape(groups, len(w) // groups, w.shape[1], -1)
        return by_input.swapaxes(1, 2).reshape(groups, w.shape[1], -1)

    def _output_channels(self, w: Shape, groups: int) -> int:
        return w[1] * groups


BY_NAME = by_name(_Conv(), _ConvTranspose())
