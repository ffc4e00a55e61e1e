"""The controller's dealings with xdist's workers, which it calls nodes, here or on other machines."""

import sys
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pytest
from execnet import HostNotFound, XSpec
from xdist.workermanage import parse_tx_spec_config

from opsweep import __version__
from opsweep.backends.programs import PROGRAMS
from opsweep.driver.specs import Spec
from opsweep.plugin.isolation import SUITE
from opsweep.plugin.sweep import Sweep
from opsweep.remote.backend_files import pack
from opsweep.remote.relay import Relay, relayed
from opsweep.remote.run_description import describe_run, on_target
from opsweep.results.format import Results
from opsweep.sweep.origins import pin_origins
from opsweep.sweep.shards import plan_digest
from opsweep.text import one_line

_EXIT_SECONDS = 30
# This runs before anything of opsweep is known to be at the other end.
_ASK_FOR_OPTIONS = """
import sys
wanted_version, path = channel.receive()
sys.path[:] = path or sys.path
try:
    import opsweep
    if opsweep.__version__ != wanted_version:
        raise ImportError("it has opsweep " + opsweep.__version__)
    import xdist
    from opsweep.plugin.isolation import isolate
except Exception as error:
    channel.send(sys.executable + ": " + str(error))
else:
    channel.send(isolate())
"""


def _is_on_this_machine(spec: Any) -> bool:
    return bool(spec.popen and not spec.via)


def _is_like_the_controller(spec: Any) -> bool:
    return _is_on_this_machine(spec) and not (spec.chdir or spec.python or spec.env)


def _machine(spec: Any) -> tuple[str | None, ...]:
    return spec.via, spec.ssh, spec.vagrant_ssh, spec.socket and spec.socket.rpartition(":")[0]


class Nodes:
    """If any node is unlike the controller, no backend runs on the controller, and none reads its disk."""

    def __init__(self, config: pytest.Config, sweep: Sweep, specs: list[Spec]) -> None:
        self._config = config
        self._sweep = sweep
        self._backends = specs
        self._invocation = config.invocation_params
        self._specs: Sequence[Any] = ()
        self._is_enlisted = False
        self._finished: list[Any] = []
        self.origins: dict[str, str] = {}  # of the backends that are programs on another machine
        self._are_remote = _names_remote_nodes(config)
        if config.option.dist == "each":
            raise pytest.UsageError("--dist=each would run every case on every worker; use --dist=load")
        if self._are_remote:
            self._selectors = _selectors(config)
        else:
            sweep.enlist(specs)

    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._specs = specs

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if not self._are_remote:
            return
        name = str(gateway.spec).removeprefix("execmodel=main_thread_only//")
        channel = gateway.remote_exec(_ASK_FOR_OPTIONS)
        channel.send((__version__, sys.path if _is_on_this_machine(gateway.spec) else None))
        answer = channel.receive()
        channel.waitclose()
        if isinstance(answer, str):
            raise pytest.UsageError(
                one_line(f"--tx={name} needs opsweep {__version__} installed: {answer}", 1000)
            )
        # xdist starts the node with these, right after this hook.
        self._config.invocation_params = replace(self._invocation, args=(*answer, *self._selectors))
        if not self._is_enlisted:
            self._is_enlisted = True
            self._enlist_on(gateway, name)

    def _enlist_on(self, gateway: Any, name: str) -> None:
        with self._relayed(gateway) as relay:
            self._sweep.enlist(self._backends, where=f" (on --tx={name})")
            specs = [backend.spec for backend in self._sweep.running.backends.values()]
            self.origins = {spec.label: relay.origin_of(spec) for spec in specs if spec.name in PROGRAMS}
        # The header is out already.
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal is not None and terminal.showheader and not terminal.no_header:
            for line in self._sweep.backend_lines():
                terminal.write_line(line)

    def pytest_configure_node(self, node: Any) -> None:
        self._config.invocation_params = self._invocation
        sweep, own = self._sweep, node.gateway.spec
        sweep.running.close()
        # A node that replaces a dead one has the same spec, and so takes over its device.
        neighbours = [id(spec) for spec in self._specs if _machine(spec) == _machine(own)]
        run_description = describe_run(sweep.settings, sweep.running, seat=neighbours.index(id(own)))
        if self._are_remote:
            packed = partial(pack, same_machine=_is_on_this_machine(own))
            run_description["packed_backends"] = {
                label: packed(each.spec) for label, each in sweep.running.backends.items()
            }
            run_description["plan"] = plan_digest(sweep.groups)
        node.workerinput["opsweep"] = run_description

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        except (HostNotFound, EOFError, ConnectionError) as error:
            # xdist connects again after a node dies, and gives up on all nodes if it cannot.
            raise session.Failed(f"a dead pytest worker could not be replaced: {error!r}") from None

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error is None:
            self._finished.append(node)
            self._sweep.spared = node.workeroutput.get("opsweep_spared", self._sweep.spared)

    @contextmanager
    def backends_at_hand(self, results: Results) -> Iterator[None]:
        """For findings, which run cases again once the nodes have finished."""
        running = self._sweep.running
        with ExitStack() as stack:
            if self._are_remote:
                running.forbid_workers()
                pin_origins(running, self.origins)
                for node in self._finished:
                    with suppress(OSError, EOFError, node.channel.RemoteError):
                        node.channel.waitclose(_EXIT_SECONDS)
                        stack.enter_context(self._relayed(node.gateway))
                        break
            start, suspects = running.start, _suspect_targets(results)
            running.start = lambda spec: start(on_target(spec, suspects.get(spec.label)))
            results["notices"] += [
                f"Of the devices that {label} shared out, only {target} had new failures. "
                f"To rerun there, add ,target={target} to --backend."
                for label, target in suspects.items()
            ]
            yield

    def _relayed(self, gateway: Any) -> AbstractContextManager[Relay]:
        return relayed(self._sweep.running, gateway, same_machine=_is_on_this_machine(gateway.spec))


def _suspect_targets(results: Results) -> dict[str, str]:
    """For each backend that ran on several devices and failed on one, that one."""
    failing = defaultdict(set)
    for failure in results["failures"]:
        if "target" in failure and not failure["known"]:
            failing[failure["backend"]].add(failure["target"])
    return {
        label: min(targets)
        for label, targets in failing.items()
        if len(targets) == 1 < len(results["backends"][label]["shared_out"])
    }


def _names_remote_nodes(config: pytest.Config) -> bool:
    try:
        specs = [XSpec(text) for text in parse_tx_spec_config(config)]
    except (AttributeError, ValueError) as error:
        raise pytest.UsageError(f"--tx: {error}") from None
    for spec in specs:
        if not (spec.popen or spec.ssh or spec.vagrant_ssh or spec.socket):
            raise pytest.UsageError(f"--tx={spec} needs one of popen, ssh=HOST and socket=HOST:PORT")
    return not all(map(_is_like_the_controller, specs))


def _selectors(config: pytest.Config) -> list[str]:
    """The arguments that choose items, without this machine's paths."""
    option = config.option
    words = ["--pyargs", f"-m={option.markexpr}", f"-k={option.keyword}", f"--maxfail={option.maxfail or 0}"]
    words += [f"--deselect={text[max(text.find(SUITE.name), 0) :]}" for text in option.deselect or ()]
    for argument in config.args:
        path, separator, item = argument.partition("::")
        if (config.invocation_params.dir / path).resolve() != SUITE:
            raise pytest.UsageError(f"--tx to another machine or folder runs the sweep alone, not {path}")
        words.append(f"opsweep.{SUITE.stem}{separator}{item}")
    return words
