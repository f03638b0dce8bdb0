"""The bits of an element's canonical integer."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.operands import field_operands, require_ordered
from jaxfield.arrays.overrides import overridable
from jaxfield.fields import conversions
from jaxfield.fields.elements import Elements
from jaxfield.runtime import sizes
from jaxfield.runtime.operation import Operation


@Operation
def _bits(x: Elements, *, count: int, width: int) -> Elements:
    shifts = jnp.arange(count, dtype=np.uint32) * np.uint32(width)
    return conversions.bit_field(x[..., None], shifts, np.uint32(width))


def checked_bit_counts(count: int, width: int) -> tuple[int, int]:
    if not sizes.count("width", width, 31):
        raise ValueError("width must be at least 1")
    return sizes.count("count", count, 64), int(width)


@overridable(1)
def bits(x: Values, count: int, width: int = 1) -> FieldArray:
    """The `count` lowest bits of each element, lowest first on a new last axis.

    With `width`, they are groups of that many bits: 8 gives bytes.

    >>> jf.bits(jf.KoalaBear(6), 4), jf.bits(jf.KoalaBear(258), 2, width=8)
    (KoalaBear([0, 1, 1, 0]), KoalaBear([2, 1]))
    """
    count, width = checked_bit_counts(count, width)
    return _bits(require_ordered(*field_operands(x)), count=count, width=width)
