"""For refusals.py: an engine's backend without its own checks. It runs in a worker."""

import re
import traceback

from opsweep.backend import Unsupported
from opsweep.backends import BUILT_IN
from opsweep.backends.engines.base import ModelBackend
from opsweep.backends.engines.onnx_backend import OPSET
from opsweep.worker.loading import _find_class

# Such a model can be written, but its specification forbids it, and so gives it no right answer.
INVALID_MODEL = re.compile(r"of ONNX opset \d+ does not (take|give) |is specified only for| undefined$")


class Unchecked(ModelBackend):
    """Stands for the backend that `engine` names, with the other options."""

    def __new__(cls, engine, **options):
        checked = _find_class(BUILT_IN[engine].location if engine in BUILT_IN else engine)
        return type(checked.__name__, (_WithoutChecks, checked), {})(**options)


class _WithoutChecks:
    def check(self, case):
        if self._own_opset:
            # A low opset is our own choice. The lowering would drop what even the highest cannot say.
            self.opset = next(
                (each for each in (self._own_opset, OPSET) if _can_be_written(case, each)), None
            )
            if self.opset is None:
                raise Unsupported("ONNX cannot say it")

    def _started(self, location, options):
        description = super()._started(location, options)
        self._own_opset = int(description.get("opset", 0))  # 0 if its format is not ONNX
        return description

    def run_model(self, jobs):
        try:
            return super().run_model(jobs)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if any(frame.filename.endswith("_lowering.py") for frame in frames):
                raise Unsupported("the lowering cannot say it") from None
            raise


def _can_be_written(case, opset):
    from opsweep.backends.engines.onnx_schemas import check_onnx

    try:
        check_onnx(case, opset)
    except Unsupported as refusal:
        return bool(INVALID_MODEL.search(str(refusal)))
    return True
