"""`opsweep run`: pytest on the sweep, shut off from the project in the current folder."""

from opsweep import stop_signals
from opsweep.commands import UsageError

_NEED_A_CACHE = (
    "--lf",
    "--last-failed",
    "--ff",
    "--failed-first",
    "--nf",
    "--new-first",
    "--sw",
    "--stepwise",
)


def main(arguments: list[str]) -> int:
    for option in (each for each in arguments if each in _NEED_A_CACHE):
        raise UsageError(
            f"{option} needs pytest's cache, which `opsweep run` does not keep; use --case or -k"
        )
    # Until the plugin has cleared the report folder. The imports are most of the time before that.
    stop_signals.hold()
    try:
        import pytest

        from opsweep.plugin.isolation import SUITE, OwnCommand, isolate

        return pytest.main([str(SUITE), *isolate(), *arguments], plugins=[OwnCommand()])
    finally:
        stop_signals.release()
