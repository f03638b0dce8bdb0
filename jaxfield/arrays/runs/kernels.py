"""The run-length kernel takes the planes of a key as plain columns."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.keys import fits_kernel
from jaxfield.arrays.runs import reference
from jaxfield.fields.elements import Planar
from jaxfield.runtime.call import Result, call
from jaxfield.runtime.operation import kernel_of

_COUNT = np.dtype(np.int32)


@kernel_of(reference.run_length_encode, fits=fits_kernel, any_field=True)
def run_length_encode(keys: Planar, *, size: int) -> tuple[Planar, jax.Array, jax.Array]:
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
