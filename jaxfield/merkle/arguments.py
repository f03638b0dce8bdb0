"""Checks that both kinds of tree make of their arguments."""

from __future__ import annotations

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import Integers, index_array, indices_or_minus_one, one_outside
from jaxfield.arrays.operands import require_canonical, stack_if_elements
from jaxfield.fields.planes import Shape

MAX_DEPTH = 30  # so that the places of the nodes are int32


def rows_inside(indices: Integers, height: int) -> jax.Array | np.ndarray:
    indices = index_array(indices)
    if (row := one_outside(indices, 0, height)) is not None:
        raise IndexError(f"row {row} is outside a tree of height {height}")
    return indices_or_minus_one(indices, height)


def stated(name: str, values: Values, field: Field, shape: Shape) -> FieldArray:
    """A part of an opening, which must have the type that the verifier expects."""
    given = getattr(values, "shape", None)
    if not isinstance(values, FieldArray) and given and given[: len(shape)] != shape:
        raise ValueError(f"the opening's {name} must have shape {shape}, got {given}")
    x = stack_if_elements(values)
    x = x if isinstance(x, FieldArray) else field(values)
    if not x._has_type(field, shape):
        hint = "" if x.field is field else ". State the field of the committed columns with field="
        raise ValueError(
            f"the opening's {name} must be {field} elements of shape {shape}, "
            f"got {x.field} elements of shape {x.shape}{hint}"
        )
    return require_canonical(x, values, f"the opening's {name} must be in [0, p)")
