"""The storage that public arrays and the reference share."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Self

import jax
import numpy as np

from jaxfield.fields.description import FieldDescription

Shape = tuple[int, ...]


def shape_of(tree: object) -> Shape:
    """Of an array, or of any pytree whose planes have one shape."""
    return jax.tree.leaves(tree)[0].shape


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Planes:
    """One uint32 array for each word of the element: x^0 first, and the low word first.

    The words are always fully reduced. JAX builds instances with placeholders as planes, so the
    constructor checks nothing.
    """

    field: FieldDescription
    planes: tuple[jax.Array, ...]

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(cls, data_fields=["planes"], meta_fields=["field"])

    @property
    def shape(self) -> Shape:
        """The length of each axis, counted in elements."""
        return self.planes[0].shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def _has_type(self, field: FieldDescription, shape: Shape) -> bool:
        """Looks at every plane, as an array in a proof may have been put together by hand."""
        types = [(getattr(x, "dtype", None), getattr(x, "shape", None)) for x in self.planes]
        return self.field is field and types == [(np.dtype(np.uint32), shape)] * field.words

    def reshape(self, *shape: int | Sequence[int]) -> Self:
        """The same elements in row-major order, with another shape.

        >>> jf.KoalaBear([1, 2, 3, 4]).reshape(2, 2).tolist()
        [[1, 2], [3, 4]]
        """
        return self._map(lambda plane: plane.reshape(*shape))

    def _map(self, rearrange: Callable[..., jax.Array], *others: Planes) -> Self:
        """Applies to each plane a function that only moves words, or fills in zeros."""
        planes = map(rearrange, self.planes, *(x.planes for x in others))
        return type(self)(self.field, tuple(planes))
