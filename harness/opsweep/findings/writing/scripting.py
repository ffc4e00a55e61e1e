"""Chooses the kind of script that can show a finding."""

from opsweep.findings.probe import Probe
from opsweep.findings.writing import reproducer
from opsweep.judging.symptoms import is_damage
from opsweep.results.format import BackendResults, Example
from opsweep.results.wording import device_line
from opsweep.text import gist
from opsweep_cases.case import Case
from opsweep_cases.case_list import configuration_of
from opsweep_cases.operators import output_dtype


def script_for(
    probe: Probe,
    results: BackendResults,
    verdict: str,
    example: Example,
    case: Case,
    case_timeout: float,
    *,
    may_be_unwritten: bool,
    has_lasting_state: bool,
) -> str:
    """`may_be_unwritten` is whether wrong values may come of memory that nothing wrote.

    `has_lasting_state` is whether, on its backend, one case has affected the next.
    """
    backend, smallest = probe.backend, example["smallest"]
    about = [
        f"Case {case.id}: {verdict}: {gist(verdict, smallest['message'])}",
        f"Seen on {backend.spec.label}: {device_line(results['description'])}",
    ]
    touched_guard = verdict == "memory" and not smallest["message"].startswith("changed")
    is_large = configuration_of(case).elements > reproducer.MAX_ELEMENTS
    if example["needs_other_cases"] or touched_guard or verdict == "fallback" or is_large:
        return reproducer.command_script(smallest["command"], about)
    batch = probe.batch(case)
    runner = backend.greeting.scripts and backend.worker.script(batch)
    runner = runner or reproducer.backend_runner(backend.spec, batch, backend.greeting)
    # Whether an overrun ends a process depends on what lies behind the block, which differs in a script.
    may_be_overrun = has_lasting_state and verdict == "crash" and is_damage(smallest["message"])
    options = smallest["command"].split()
    if may_be_overrun or "--check-heap" in options:
        runner = reproducer.CHECKING_THE_HEAP + runner
    # An engine that holds booleans as integers shows stray memory as a wrong dtype, unless it holds 0.
    may_be_stray = verdict == "wrong-dtype" and output_dtype(case) == "bool" and has_lasting_state
    if "--fill-memory" in options or may_be_stray or (verdict == "wrong-value" and may_be_unwritten):
        runner = reproducer.FILLING_NEW_MEMORY + runner
    return reproducer.script(batch, runner, verdict, about, case_timeout)
