"""Our own worker counts its cases in shared memory: a tick on the pipe costs as much as a small case."""

import mmap
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial

_WIDTH = 8


class TickCounter:
    """The parent's end. The file holds the count, and then a token."""

    def __init__(self) -> None:
        token = os.urandom(_WIDTH)
        with tempfile.TemporaryFile() as file:
            self.descriptor = os.dup(file.fileno())
        os.write(self.descriptor, bytes(_WIDTH) + token)
        self._memory = mmap.mmap(self.descriptor, 2 * _WIDTH)
        self._words = memoryview(self._memory).cast("q")
        self.address = f"{self.descriptor}:{token.hex()}"

    def reset(self) -> None:
        self._words[0] = 0

    @property
    def count(self) -> int:
        return self._words[0]

    def close(self) -> None:
        """A run may start thousands of workers, and each mapping holds a descriptor."""
        self._words.release()
        self._memory.close()


def open_counter(address: str) -> Callable[[int], object] | None:
    """The worker's end. A wrapper around the interpreter may not have passed the file on."""
    descriptor, token = address.split(":")
    with suppress(OSError):
        if os.pread(int(descriptor), _WIDTH, _WIDTH).hex() == token:
            return partial(memoryview(mmap.mmap(int(descriptor), 2 * _WIDTH)).cast("q").__setitem__, 0)
    return None
