"""`opsweep backends`: starts each backend to see whether it can."""

from opsweep.commands import Parser
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import parse_specs
from opsweep.results.wording import device_line
from opsweep.sweep.settings import DEFAULT_CASE_TIMEOUT
from opsweep.text import one_line


def main(arguments: list[str]) -> int:
    Parser(prog="opsweep backends", description="List what is available here.").parse_args(arguments)
    running = RunningBackends(DEFAULT_CASE_TIMEOUT, in_process=False)
    try:
        running.enlist(parse_specs(["all"]))
    finally:
        running.close()
    rows = [
        (label, "available", device_line(each.greeting.description))
        for label, each in running.backends.items()
    ]
    rows += [(spec.label, "unavailable", reason) for spec, reason in running.absent]
    width = max(len(label) for label, _, _ in rows)
    for label, state, text in rows:
        print(f"{label:<{width}}  {state:<11}  {one_line(text)}")
    return 0
