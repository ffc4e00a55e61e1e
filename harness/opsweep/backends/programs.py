"""The backends that are programs of their own, and the commands that start them."""

import os
import shlex
from collections.abc import Callable, Mapping
from importlib import import_module

from opsweep.backend import BadOption
from opsweep_cases.spelling import unknown

ANY_PROGRAM = "exec"


def _given_command(options: Mapping[str, str]) -> list[str]:
    if strangers := [key for key in options if key != "command"]:
        raise BadOption(unknown("option", strangers[0], ["command"]))
    try:
        words = shlex.split(options.get("command", ""))
        # No shell has taken the quotes off command="a b" if it comes from a list of arguments.
        if len(words) == 1 and not os.path.exists(os.path.expanduser(words[0])):
            words = shlex.split(words[0])
    except ValueError as error:
        raise BadOption(f"the command cannot be split into words: {error}") from None
    if not words:
        raise BadOption('name the program, as in --backend=exec,command="./my-worker --fast"')
    return [os.path.expanduser(words[0]), *words[1:]]


def _acl_command(options: Mapping[str, str]) -> list[str]:
    return list(import_module("opsweep.backends.acl.launcher").command(options))


# Each raises Unavailable or BadOption.
PROGRAMS: dict[str, Callable[[Mapping[str, str]], list[str]]] = {
    ANY_PROGRAM: _given_command,
    "acl": _acl_command,
}
