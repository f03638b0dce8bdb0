"""Run-length encoding along the last axis."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from jaxfield.arrays.array import Values
from jaxfield.arrays.integers import Integers, integer_array, one_outside, plain_array, summarise
from jaxfield.arrays.keys import MAX_COUNT, as_keys
from jaxfield.arrays.runs import kernels, reference
from jaxfield.fields.planes import shape_of
from jaxfield.runtime.failures import provided
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import count

_decode = Operation(reference.run_length_decode)


def run_length_encode(
    x: Values, size: int | None = None, *, implementation: Implementation = None
) -> tuple[Any, jax.Array, jax.Array]:
    """The value and length of each run of equal keys, and the number of runs.

    x is an integer array, a field array, or a tuple of such columns that make one key. The values
    and counts have length `size`, by default the input's, and are zero past the last run. The
    number of runs is always the true one. If it exceeds `size`, a call outside `jit` raises.

    >>> values, counts, num_runs = jf.run_length_encode(jf.KoalaBear([7, 7, 7, 2]), size=3)
    >>> values.tolist(), counts.tolist(), int(num_runs)
    ([7, 2, 0], [3, 1, 0], 2)
    """
    keys = as_keys("x", x)
    length = shape_of(keys)[-1]
    size = length if size is None else count("size", size, MAX_COUNT)
    values, counts, num_runs = kernels.run_length_encode(
        keys, size=size, implementation=implementation
    )
    if size < length and (most := one_outside(num_runs, 0, size + 1)):
        raise ValueError(f"there are {most} runs, which do not fit in size={size}")
    return values, counts, num_runs


def run_length_decode(values: Values, counts: Integers, size: int) -> Any:
    """Repeats each value `counts` times, and fills up to `size` with zeros.

    Counts that are negative or add up to more than `size` raise.

    >>> jf.run_length_decode(jf.KoalaBear([7, 2]), [3, 1], 5)
    KoalaBear([7, 7, 7, 2, 0])
    """
    keys, counts = as_keys("values", values), integer_array(counts)
    size = count("size", size, MAX_COUNT)
    if counts.shape != shape_of(keys):
        raise ValueError(f"counts must have the values' shape {shape_of(keys)}, got {counts.shape}")
    total = one_outside(counts, 0, size + 1)
    if total is None:  # so the sums fit in 64 bits
        [total] = summarise(_greatest_sum, counts) or [0]
    if total < 0:
        raise ValueError(f"a count cannot be negative, got {total}")
    if total > size:
        raise ValueError(f"the counts reach {total}, which does not fit in size={size}")
    values, fit = _decode(keys, plain_array(counts), size=size)
    if isinstance(counts, jax.core.Tracer):
        return provided(fit, f"the counts are negative, or do not fit in size={size}", values)
    return values


def _greatest_sum(counts: np.ndarray | jax.Array) -> list[np.integer | jax.Array]:
    return [counts.sum(-1, np.int64).max()]
