"""Python that a query needs, vectorised over Arrow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class VectorFunction:
    """Computes the DOUBLE column `result` from the DOUBLE columns `arguments`, none of them NULL."""

    name: str
    arguments: tuple[str, ...]
    result: str
    compute: Callable[..., Vector]

    def over_arrow(self, *columns: pa.ChunkedArray) -> pa.Array:
        return pa.array(self.compute(*(np.asarray(column.cast(pa.float64())) for column in columns)), pa.float64())
