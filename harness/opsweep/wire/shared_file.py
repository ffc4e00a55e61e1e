"""A file in memory that our own worker shares with the parent, for what costs too much on a pipe.

It holds a count of the cases that the worker has started, a token, and then one message's tensors.
"""

import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from mmap import mmap

_WORD = 8
_HEADER_BYTES = 4096
_BUFFER_BYTES = 1 << 16
# More goes through the pipe, so that a `large` case is not held once more.
MAX_BYTES = 64 << 20


class SharedFile:
    """The parent's end. It maps nothing, so a worker that shrinks the file cannot bring it down."""

    def __init__(self) -> None:
        """Raises OSError where there are no such files."""
        if not hasattr(os, "memfd_create"):
            raise OSError("this Python has no memfd_create")
        token = os.urandom(_WORD)
        self.descriptor = os.memfd_create("opsweep")
        self._file = io.FileIO(self.descriptor, "r+")
        os.pwrite(self.descriptor, bytes(_WORD) + token, 0)
        self.address = f"{self.descriptor}:{token.hex()}"

    def reset_count(self) -> None:
        os.pwrite(self.descriptor, bytes(_WORD), 0)

    def count(self) -> int:
        return memoryview(os.pread(self.descriptor, _WORD, 0).ljust(_WORD, b"\0")).cast("q")[0]

    def write(self, payload: Sequence[memoryview]) -> bool:
        """Whether it all fitted."""
        size = sum(map(len, payload))
        with suppress(OSError):
            return 0 < size <= MAX_BYTES and os.pwritev(self.descriptor, payload, _HEADER_BYTES) == size
        return False

    def read_into(self, target: memoryview) -> bool:
        """Whether there was enough to fill it."""
        return os.preadv(self.descriptor, [target], _HEADER_BYTES) == len(target)

    def close(self) -> None:
        self._file.close()


class WorkersEnd:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        words = memoryview(mmap(descriptor, _WORD)).cast("q")
        self.tick: Callable[[int], object] = partial(words.__setitem__, 0)

    @classmethod
    def at(cls, address: str) -> "WorkersEnd | None":
        """A wrapper around the interpreter may not have passed the file on."""
        descriptor, _, token = address.partition(":")
        with suppress(OSError, ValueError):
            if os.pread(int(descriptor), _WORD, _WORD).hex() == token:
                return cls(int(descriptor))
        return None

    def _at_tensors(self, mode: str) -> io.FileIO:
        os.lseek(self._descriptor, _HEADER_BYTES, os.SEEK_SET)
        return io.FileIO(self._descriptor, mode, closefd=False)

    def reader(self) -> io.BufferedReader:
        return io.BufferedReader(self._at_tensors("r"), _BUFFER_BYTES)

    def write(self, payload: Sequence[bytes | memoryview]) -> bool:
        """Whether it all fitted."""
        with suppress(OSError), io.BufferedWriter(self._at_tensors("w"), _BUFFER_BYTES) as writer:
            writer.writelines(payload)
            writer.flush()
            return True
        return False
