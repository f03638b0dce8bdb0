"""The histogram kernel, and the hash table that turns queries into its indices."""

from __future__ import annotations

import jax
import numpy as np

from jaxfield.arrays.keys import fits_kernel
from jaxfield.arrays.lookups import reference
from jaxfield.arrays.lookups.reference import as_bins, with_number_left_out
from jaxfield.fields.elements import Elements, Planar
from jaxfield.fields.planes import shape_of
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of


@kernel_of(reference.histogram, any_field=True)
def histogram(indices: jax.Array | Elements, *, length: int) -> tuple[jax.Array, jax.Array]:
    is_words = not isinstance(indices, Elements) and indices.dtype.itemsize == 4
    bins = indices if is_words else as_bins(indices)
    [counts] = call("histogram", [(bins, 1)], [(np.dtype(np.int32), (length,))])
    return with_number_left_out(counts, indices.shape[-1])


@kernel_of(reference.multiplicities, fits=fits_kernel, any_field=True)
def multiplicities(table: Planar, queries: Planar) -> tuple[jax.Array, jax.Array]:
    table, queries = tuple(jax.tree.leaves(table)), tuple(jax.tree.leaves(queries))
    result = np.dtype(np.uint32), shape_of(queries)[-1:]
    [places] = call("find", [(table, 1), (queries, 1)], [result])
    return histogram.kernel(places, length=shape_of(table)[-1])
