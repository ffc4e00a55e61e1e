"""`sum` and `mean`, of one to three inputs that broadcast."""

from opsweep_cases.dtypes import FLOATS
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.binary import Variadic


class _Total(Variadic):
    edition = 3


BY_NAME = by_name(*(_Total(name, name.title(), dtypes=FLOATS, opsets=(9,)) for name in ("sum", "mean")))
