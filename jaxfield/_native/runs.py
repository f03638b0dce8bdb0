"""The run-length kernel takes the planes of a key as plain columns."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield._native.call import Result, call
from jaxfield.reference import runs as reference

_COUNT = np.dtype(np.int32)


def run_length_encode(keys: Any, *, size: int) -> tuple[Any, jax.Array, jax.Array]:
    planes, structure = jax.tree.flatten(keys)
    *batch, length = planes[0].shape
    if length == 0:
        return reference.run_length_encode(keys, size=size)
    most = (min(size, length),)  # there cannot be more runs than keys
    results: list[Result] = [
        (tuple(plane.dtype for plane in planes), most),
        (_COUNT, most),
        (_COUNT, ()),
    ]
    values, counts, num_runs = call("run_length_encode", [(tuple(planes), 1)], results)
    if size > length:
        widths = [(0, 0)] * len(batch) + [(0, size - length)]
        values, counts = jax.tree.map(lambda x: jnp.pad(x, widths), (values, counts))
    return jax.tree.unflatten(structure, values), counts, num_runs
