"""A backend in a process of its own: the parent's end of the protocol, with its time limits."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

import numpy as np

import opsweep_cases
from opsweep.backend import BadOption, Unavailable
from opsweep.backends.programs import PROGRAMS
from opsweep.driver.greeting import read_greeting
from opsweep.driver.heap_settings import variables_for
from opsweep.driver.specs import Spec
from opsweep.wire import protocol
from opsweep.wire.pipe import Lost, Pipe
from opsweep.wire.shared_file import SharedFile
from opsweep_cases.dtypes import Array

START_SECONDS = 120
BUILD_SECONDS = 300

_MAX_MESSAGE_BYTES = 64 << 20
# Each takes twenty times its text in memory.
_MAX_CONTAINERS = 1_000_000
_MAX_BUILDS_PER_CASE = 8
# Ticks come microseconds apart, and waking for each would cost more than the cases do.
_NAP_IF_CASES_LEFT = 50


def _python_command(spec: Spec) -> list[str]:
    python = os.path.expanduser(spec.options.get("python", sys.executable))
    boot = Path(__file__).parent.parent / "worker" / "boot.py"
    cases_folder = Path(opsweep_cases.__file__).parent
    return [python, "-u", str(boot), str(cases_folder), spec.location, json.dumps(spec.constructor_options)]


class Subprocess:
    def __init__(self, spec: Spec, case_timeout: float, abandoned: Event) -> None:
        """Its start is given up once `abandoned` is set."""
        self._abandoned: Event | None = abandoned
        self._case_timeout = self._limit = case_timeout
        self._ticks = 0
        self._cases = 0
        self._shared: SharedFile | None = None
        inherited = []
        if spec.name in PROGRAMS:
            command = PROGRAMS[spec.name](spec.options)
        else:
            with suppress(OSError):
                self._shared = SharedFile()
                inherited.append(self._shared.descriptor)
            command = [*_python_command(spec), self._shared.address if self._shared else ""]
        try:
            self._pipe = Pipe(command, variables_for(spec), inherited, self._watch)
        except OSError as error:
            self._unshare()
            raise BadOption(f"cannot run {command[0]!r}: {error.strerror}") from None
        try:
            self._pipe.allow(max(START_SECONDS, case_timeout), "starting")
            hello = self._next_message(cases=0)
            self._abandoned = None
            self.greeting = read_greeting(hello)
            self._is_compact = hello.get("opsweep_compact") is True
            if hello.get(protocol.SHARED) is not True:
                self._unshare()
        except BaseException as error:
            self._pipe.close(patience=0)
            self._unshare()
            if isinstance(error, Lost):
                raise Unavailable(error.message) from None
            raise

    def run(self, request: protocol.Request, meanwhile: Iterator[None]) -> tuple[protocol.Message, Array]:
        self._ticks, self._cases = 0, len(request.cases)
        self._limit = self._case_timeout + request.extra_seconds
        message, payload = request.message(compact=self._is_compact), request.payload
        if self._shared:
            self._shared.reset_count()
            if self._shared.write(payload):
                message[protocol.SHARED], payload = True, ()
        self._pipe.send([protocol.frame(message), *payload], meanwhile)
        try:
            reply = self._await_reply(len(request.cases))
            size = reply.get("bytes", 0)
            if self._pipe.has_unsent or reply.get("batch") != request.serial:
                raise self._broken("it answered another batch, or before it had read this one")
            if type(size) is not int or not 0 <= size <= sum(request.max_bytes):
                raise self._broken(
                    f"it announced {size!r:.30} bytes of output, which is past the batch's limit"
                )
            data = np.empty(size, np.uint8)
            if not (self._shared and protocol.SHARED in reply):
                self._pipe.take_into(data.data)
            elif not self._shared.read_into(data.data):
                raise self._broken("it shared fewer bytes than it announced")
        except Lost as lost:
            self._read_count()
            lost.started = self._ticks
            raise
        except BaseException:
            self._pipe.close(patience=0)
            raise
        return reply, data

    def _await_reply(self, cases: int) -> protocol.Message:
        self._pipe.allow(self._limit, "running the case")
        for _ in range(2 * _MAX_BUILDS_PER_CASE * (cases + 1)):
            message = self._next_message(cases)
            # Now, or a tick from before a build would cut the build's time short.
            self._read_count()
            if message.get("type") == "building":
                self._pipe.allow(max(BUILD_SECONDS, self._limit), f"building {message.get('what')!s:.200}")
            elif message.get("type") == "built":
                self._pipe.allow(self._limit, "running the case")
            else:
                return message
        raise self._broken("it announces builds without end")

    def _watch(self) -> None:
        if self._abandoned and self._abandoned.is_set():
            raise Unavailable("the run was stopped")
        self._read_count()

    def _read_count(self) -> None:
        # A stray write may reach it, and must not buy time without end.
        if self._shared and self._ticks < (count := self._shared.count()) <= self._cases:
            self._ticks = count
            self._pipe.allow(self._limit, "running the case")

    def _next_message(self, cases: int) -> protocol.Message:
        pipe, width = self._pipe, protocol.LENGTH.size
        while True:
            pipe.fill(width)
            ticks = (len(pipe.received) - len(pipe.received.lstrip(b"\0"))) // width
            if not ticks:
                break
            del pipe.received[: ticks * width]
            self._ticks += ticks
            if self._ticks > cases:
                raise self._broken("it started more cases than it was given")
            pipe.allow(self._limit, "running the case")
            if not pipe.received and cases - self._ticks > _NAP_IF_CASES_LEFT:
                pipe.nap()
        opening = bytes(pipe.received[:60])
        [length] = protocol.LENGTH.unpack(pipe.take(width))
        if length <= _MAX_MESSAGE_BYTES:
            pipe.fill(1)
        if length > _MAX_MESSAGE_BYTES or not pipe.received.startswith(b"{"):
            raise self._broken(f"it wrote {opening!r} where a message should start")
        text = pipe.take(length)
        if length > _MAX_CONTAINERS and text.count(b"[") + text.count(b"{") > _MAX_CONTAINERS:
            raise self._broken(f"its message has more than {_MAX_CONTAINERS:,} lists and objects")
        try:
            message: protocol.Message = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._broken(f"its message is not JSON ({error})") from None
        return message

    def _broken(self, how: str) -> Lost:
        return self._pipe.lost("crash", f"the worker broke the protocol: {how}")

    def _unshare(self) -> None:
        if self._shared:
            self._shared.close()
        self._shared = None

    def close(self) -> None:
        self._pipe.close()
        self._unshare()
