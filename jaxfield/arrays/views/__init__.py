"""Strided windows on arrays, for the binary operations."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import jax
import numpy as np

from jaxfield.arrays.array import Values
from jaxfield.arrays.integers import plain_array
from jaxfield.arrays.operands import stack_if_elements
from jaxfield.arrays.views.reference import Window
from jaxfield.fields.planes import Planes, Shape
from jaxfield.runtime.sizes import ShapeLike, as_shape, integer


@jax.tree_util.register_pytree_node_class
@dataclasses.dataclass(frozen=True, eq=False, init=False)
class View:
    """The window `array.ravel()[offset + sum(i[k] * strides[k])]`, read in place.

    Strides count elements, and may be zero or negative.

    >>> x = jf.KoalaBear([1, 4, 9, 16])
    >>> jf.subtract(jf.View(x, (3,), (1,), offset=1), jf.View(x, (3,), (1,)))
    KoalaBear([3, 5, 7])
    """

    array: Values
    shape: Shape
    strides: Shape
    offset: int

    def __init__(
        self, array: Values, shape: ShapeLike, strides: ShapeLike, offset: int = 0
    ) -> None:
        array = stack_if_elements(array)
        array = array if isinstance(array, Planes) else plain_array(array)
        shape, offset = as_shape(shape), integer("the offset", offset)
        steps = tuple(integer("a stride", s) for s in np.array(strides, object, ndmin=1))
        if len(steps) != len(shape):
            raise ValueError(f"shape {shape} needs {len(shape)} strides, got {strides}")
        self.__dict__.update(array=array, shape=shape, strides=steps, offset=offset)
        self._check_reach()

    @property
    def window(self) -> Window:
        """The view without its array."""
        self._check_reach()  # `jax.vmap` or `jax.tree.map` may have made the array smaller
        return Window(self.shape, self.strides, self.offset)

    def _check_reach(self) -> None:
        shape, strides, offset = self.shape, self.strides, self.offset
        size = math.prod(getattr(self.array, "shape", ()))
        reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
        first, last = (offset + sum(side(r, 0) for r in reaches) for side in (min, max))
        if math.prod(shape) and not 0 <= first <= last < size:
            raise ValueError(
                f"a view of shape {shape}, strides {strides} and offset {offset} reaches elements "
                f"{first} to {last}, but the array has {size}"
            )

    def tree_flatten(self) -> tuple[tuple[Any], Window]:
        return (self.array,), Window(self.shape, self.strides, self.offset)

    @classmethod
    def tree_unflatten(cls, window: Window, children: tuple[Any]) -> View:
        view = object.__new__(cls)  # JAX passes placeholders, which cannot be checked
        view.__dict__.update(window._asdict(), array=children[0])
        return view


View.__module__ = "jaxfield"  # pickles name it by that
