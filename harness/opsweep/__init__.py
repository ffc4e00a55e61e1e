"""opsweep's public names. Workers import this under old interpreters, so it must stay light."""

from opsweep.backend import Answer, Backend, Convention, Fallback, Unavailable, Unsupported
from opsweep_cases.case import Case

__all__ = ["Answer", "Backend", "Case", "Convention", "Fallback", "Unavailable", "Unsupported"]
__version__ = "0.1.0"
