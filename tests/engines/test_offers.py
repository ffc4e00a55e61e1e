"""An offer saves work, and must change no verdict and no reason."""

from collections import defaultdict
from contextlib import closing

import pytest

from opsweep.backend import UnsupportedTypes
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.sweep.running import run_group
from opsweep.sweep.settings import Settings
from opsweep.worker.loading import start_backend
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS
from support import need

MODULES = {
    "onnxruntime": "onnxruntime",
    "opencv": "cv2",
    "openvino": "openvino",
    "litert": "ai_edge_litert",
    "ncnn": "ncnn",
}


@pytest.mark.parametrize("engine", MODULES)
def test_types_that_an_engine_lacks_are_lacking_for_every_shape(engine):
    need(MODULES[engine])
    backend, _ = start_backend(engine, {})
    answers = defaultdict(set)
    for group in plan_groups(Selection("quick")):
        for case in group.cases() if not OPERATORS[group.op].is_composite else ():
            refusal = backend._refusal(case)
            answers[case.op, case.dtypes].add(refusal and type(refusal))
    assert [key for key, own in answers.items() if {UnsupportedTypes, None} <= own] == []
    assert {UnsupportedTypes, None} <= set().union(*answers.values())


def test_a_run_with_offers_gives_the_records_of_one_without():
    need("ncnn")
    selection = Selection("quick", ("add", "less", "chain"), families=("broadcast", "empty", "chains"))
    with closing(RunningBackends(60, in_process=False)) as running:
        running.enlist([Spec("ncnn")])
        backend = running.backends["ncnn"]
        offered = [run_group(group, backend, Settings(selection)) for group in plan_groups(selection)]
        assert backend.offers
        backend.offers = None
        assert offered == [run_group(group, backend, Settings(selection)) for group in plan_groups(selection)]
    assert {verdict for record in offered for verdict in record["counts"]} >= {"pass", "unsupported"}
