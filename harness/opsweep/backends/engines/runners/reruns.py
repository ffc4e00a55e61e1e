"""For a model that meets other shapes first."""

from typing import Any

import numpy as np


def resized(values: Any, shape: tuple[int, ...]) -> Any:
    """Reversed, so that an output left over from this run cannot pass for the next one's."""
    return np.resize(values.ravel()[::-1] if values.size else np.ones(1, values.dtype), shape).copy()
