"""An arena in several buffers, for a device that allows no single buffer of its size."""

from bisect import bisect_right
from typing import Any

import pyopencl as cl

from opsweep.backend import Unsupported
from opsweep.backends.device.tensor import Tensor
from opsweep.memory.arena import GUARD_BYTES, Arena


class SplitArena:
    """Each tensor keeps a whole guard band on either side, so neighbouring buffers both hold one band."""

    def __init__(self, queue: Any, arena: Arena) -> None:
        """Uploads it. Raises Unsupported."""
        self._queue, self._image = queue, arena.bytes
        if len(self._image) > queue.device.global_mem_size:
            raise Unsupported("its tensors together are larger than the device's CL_DEVICE_GLOBAL_MEM_SIZE")
        # A buffer runs from the band before one tensor to the start of a later one.
        ends = [*arena.offsets[1:], len(self._image)]
        self._spans: list[tuple[int, int]] = []
        for offset, end in zip(arena.offsets, ends, strict=True):
            if self._spans and end - self._spans[-1][0] <= queue.device.max_mem_alloc_size:
                self._spans[-1] = self._spans[-1][0], end
            elif end - offset + GUARD_BYTES <= queue.device.max_mem_alloc_size:
                self._spans.append((offset - GUARD_BYTES, end))
            else:
                raise Unsupported("a tensor and its guard bands exceed CL_DEVICE_MAX_MEM_ALLOC_SIZE")
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._buffers = [cl.Buffer(queue.context, flags, hostbuf=self._image[a:b]) for a, b in self._spans]

    def placed(self, tensor: Tensor) -> Tensor:
        """`tensor` has its offset in the whole arena."""
        number = bisect_right(self._spans, tensor.offset - GUARD_BYTES, key=lambda span: span[0]) - 1
        return tensor._replace(buffer=self._buffers[number], offset=tensor.offset - self._spans[number][0])

    def download(self) -> None:
        """Damage to either copy of a band shows in the arena."""
        bands = [self._image[start : start + GUARD_BYTES] for start, _ in self._spans]
        uploaded = [band.copy() for band in bands]
        for (start, end), buffer, band, sound in zip(
            self._spans, self._buffers, bands, uploaded, strict=True
        ):
            other_copy = band.copy()
            cl.enqueue_copy(self._queue, self._image[start:end], buffer)
            band[other_copy != sound] = other_copy[other_copy != sound]
