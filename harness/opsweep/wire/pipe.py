"""A child process behind a pipe that never blocks past a deadline and never buffers without bound."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from opsweep.verdicts import Outcome
from opsweep.wire.crash_log import telling_line

_READ_BYTES = 1 << 16
_LOG_BYTES = 3000
_PIPE_BYTES = 1 << 20
# A child's own children can hold its pipe open after it dies, so the process is looked at too.
_LIVENESS_SECONDS = 0.25
_MOMENT_SECONDS = 0.001
# If we are killed outright, nothing of ours runs again. But the system closes our end of this script's input.
_END_GROUP_AT_EOF = 'read -r line; kill -s KILL -- "-$0"'


class Lost(Exception):
    """A worker died, hung or broke the protocol."""

    def __init__(self, verdict: str, message: str) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.message = message
        self.started = 0  # how many of the batch's cases it had begun

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.verdict, self.message)


class Pipe:
    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        inherited: Sequence[int],
        watch: Callable[[], None],
    ) -> None:
        """`watch` is called a few times a second during a wait, and may move the deadline."""
        self._watch = watch
        # In a session of its own, Ctrl-C reaches only us, and one signal ends all of its children.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=inherited,
            env={**os.environ, **variables},
        )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _END_GROUP_AT_EOF, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        streams = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._streams = [stream for stream in streams if stream is not None]
        self._in, self._out, self._err = descriptors = [stream.fileno() for stream in self._streams]
        for descriptor in descriptors:
            os.set_blocking(descriptor, False)
            with contextlib.suppress(OSError, AttributeError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._poll = select.poll()
        self._poll.register(self._out, select.POLLIN)
        self._poll.register(self._err, select.POLLIN)
        self._unsent: deque[memoryview] = deque()
        self._meanwhile: Iterator[None] | None = None
        self._log = b""
        self._limit = self._deadline = 0.0
        self._activity = ""
        self.received = bytearray()

    def allow(self, seconds: float, activity: str) -> None:
        """Sets the deadline for whatever comes next."""
        self._limit, self._activity = seconds, activity
        self._deadline = time.monotonic() + seconds

    def send(self, buffers: Iterable[bytes | memoryview], meanwhile: Iterator[None]) -> None:
        """Queues data, and work in short steps, for while we wait for the reply. Starts a fresh log."""
        self._meanwhile = meanwhile
        self._log = b""
        self._unsent.extend(memoryview(data) for data in buffers if len(data))
        self._poll.register(self._in, select.POLLOUT)

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def fill(self, count: int) -> None:
        """Waits until `received` holds at least `count` bytes."""
        while len(self.received) < count:
            self._wait_for_data()
            self.received += os.read(self._out, _READ_BYTES) or self._died()

    def take(self, count: int) -> bytearray:
        self.fill(count)
        data = self.received[:count]
        del self.received[:count]
        return data

    def take_into(self, target: memoryview) -> None:
        done = min(len(target), len(self.received))
        target[:done] = self.take(done)
        while done < len(target):
            self._wait_for_data()
            done += os.readv(self._out, [target[done:]]) or len(self._died())
            self.allow(self._limit, self._activity)

    def nap(self) -> None:
        """Leaves the pipe alone for a moment."""
        time.sleep(max(self._work_a_moment(), 0))

    def _work_a_moment(self) -> float:
        """Gives the seconds that are left of the moment."""
        until = time.monotonic() + _MOMENT_SECONDS
        while self._meanwhile and time.monotonic() < until:
            if next(self._meanwhile, True):
                self._meanwhile = None
        return until - time.monotonic()

    def _wait_for_data(self) -> None:
        while True:
            now = time.monotonic()
            remaining = 0 if self._meanwhile else self._deadline - now
            events = dict(self._poll.poll(1000 * min(max(remaining, 0), _LIVENESS_SECONDS)))
            if self._err in events:
                self._read_log()
            if self._in in events:
                self._write()
            if self._out in events:
                return
            if self._process.poll() is not None and not select.select([self._out], [], [], 0)[0]:
                self._died()
            self._watch()
            # The time is from before the poll, so that a slow step of ours is never the worker's hang.
            if now > self._deadline:
                raise self.lost("timeout", f"no answer within {self._limit:g} s while {self._activity}")
            if self._in not in events:
                self._work_a_moment()

    def _write(self) -> None:
        try:
            while self._unsent:
                written = os.write(self._in, self._unsent[0])
                self._unsent[0] = self._unsent[0][written:]
                if not self._unsent[0]:
                    self._unsent.popleft()
                self.allow(self._limit, self._activity)
        except BlockingIOError:
            return
        except BrokenPipeError:
            pass
        self._poll.unregister(self._in)

    def _read_log(self) -> None:
        with contextlib.suppress(BlockingIOError, KeyError):
            if text := os.read(self._err, _PIPE_BYTES):
                self._log = (self._log + text)[-_LOG_BYTES * 10 :]
            else:
                self._poll.unregister(self._err)

    def _died(self) -> bytes:
        try:
            status = self._process.wait(2)
        except subprocess.TimeoutExpired:
            raise self.lost("crash", "the worker closed its pipe") from None
        name = {member.value: member.name for member in signal.Signals}.get(-status, f"signal {-status}")
        end = f"exited with status {status}" if status >= 0 else f"was killed by {name}"
        self._read_log()
        why = telling_line(self._log.decode(errors="replace"), chose_to_end=status >= 0 or name == "SIGABRT")
        raise self.lost("crash", f"the worker {end}" + f": {why}" * bool(why))

    def lost(self, verdict: str, message: str) -> Lost:
        """Ends the process, and explains why with the last of its log."""
        self._read_log()
        self.close(patience=0)
        # Python's own crash dump ends with a long list that helps nobody.
        log = self._log.split(b"\nExtension modules:")[0][-_LOG_BYTES:].decode(errors="replace").strip()
        return Lost(verdict, f"{message}\n{log}" if log else message)

    def close(self, patience: float = 2) -> None:
        self._meanwhile = None
        if self._streams[-1].closed:
            return
        try:
            self._streams[0].close()
            # A worker that is idle leaves by itself, which lets drivers save their caches.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._watchdog.kill()
            self._watchdog.communicate()
            # A process stuck in a driver may be beyond any signal.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(10)
            for stream in self._streams:
                stream.close()
