"""Arrays of field elements with the ring operations, in which the other references are written."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.fields.description import FieldDescription, common_field
from jaxfield.fields.planes import Planes, Shape
from jaxfield.fields.primes import Goldilocks, Montgomery, Residue, arithmetic_modulo

# A field array, a plain array, or plain arrays of one shape: a pytree whose leaves are its planes.
type Planar = Elements | jax.Array | tuple[Planar, ...]
# What NumPy takes in square brackets.
type Subscript = object

_MOST_UNROLLED_DEGREE = 5


class Elements(Planes):
    """Unlike a `FieldArray`, these never call a kernel and check no arguments."""

    @staticmethod
    def full(field: FieldDescription, value: int, shape: Shape = ()) -> Elements:
        words = arithmetic_modulo(field.modulus).encode(value)
        planes = tuple(jnp.full(shape, np.uint32(word)) for word in words)
        return Elements(field.base, planes).astype(field)

    @staticmethod
    def constant(field: FieldDescription, integers: Sequence) -> Elements:
        """From nested sequences of Python ints."""
        words = arithmetic_modulo(field.modulus).encode(np.array(integers, dtype=object))
        return Elements(field.base, tuple(jnp.asarray(np.uint32(word)) for word in words)).astype(
            field
        )

    @staticmethod
    def from_coefficients(field: FieldDescription, coefficients: Sequence[Elements]) -> Elements:
        return Elements(field, tuple(plane for c in coefficients for plane in c.planes))

    @property
    def coefficients(self) -> list[Elements]:
        """In the prime field, x^0 first."""
        words = self.field.coefficient_words
        starts = range(0, self.field.words, words)
        return [Elements(self.field.base, self.planes[i : i + words]) for i in starts]

    @property
    def prime(self) -> Montgomery | Goldilocks:
        return arithmetic_modulo(self.field.modulus)

    def astype(self, field: FieldDescription) -> Elements:
        """Embeds in `field`."""
        zeros = [jnp.zeros_like(self.planes[0]) for _ in range(field.words - self.field.words)]
        return Elements(field, (*self.planes, *zeros))

    def broadcast_to(self, shape: Shape) -> Elements:
        return self._map(lambda plane: jnp.broadcast_to(plane, shape))

    def varying_like(self, *others: object) -> Elements:
        """A constant as the start of a loop over `others`. It matters only inside `shard_map`."""
        return varying_like(self, others)

    def moveaxis(self, source: int, destination: int) -> Elements:
        return self._map(lambda plane: jnp.moveaxis(plane, source, destination))

    def __getitem__(self, index: Subscript) -> Elements:
        return self._map(lambda plane: plane[index])

    def __add__(self, other: Elements | int) -> Elements:
        return _by_coefficient(self.prime.add, *unify(self, other))

    def __sub__(self, other: Elements | int) -> Elements:
        return _by_coefficient(self.prime.subtract, *unify(self, other))

    def __rsub__(self, other: int) -> Elements:
        return _by_coefficient(self.prime.subtract, *unify(other, self))

    def __neg__(self) -> Elements:
        return 0 - self

    def __mul__(self, other: Elements | int) -> Elements:
        return _multiply(*_broadcast(self, other))

    __radd__ = __add__
    __rmul__ = __mul__


def varying_like[Tree](tree: Tree, others: object) -> Tree:
    """Marks `tree` as differing between the shards that `others` differ between."""

    def axes(x: jax.Array) -> frozenset[str]:
        return jax.typeof(x).manual_axis_type.varying

    wanted = frozenset().union(*map(axes, jax.tree.leaves(others)))
    return (
        jax.tree.map(lambda x: jax.lax.pcast(x, tuple(wanted - axes(x)), to="varying"), tree)
        if wanted
        else tree
    )


def _broadcast(*operands: Elements | int) -> list[Elements]:
    base = next(x.field.base for x in operands if isinstance(x, Elements))
    arrays = [x if isinstance(x, Elements) else Elements.full(base, x) for x in operands]
    shape = jnp.broadcast_shapes(*(x.shape for x in arrays))
    return [x if x.shape == shape else x.broadcast_to(shape) for x in arrays]


def unify(*operands: Elements | int) -> list[Elements]:
    """The operands in one field and one shape."""
    arrays = _broadcast(*operands)
    field = common_field(*(x.field for x in arrays))
    return [x.astype(field) for x in arrays]


def where(condition: jax.Array, a: Elements | int, b: Elements | int) -> Elements:
    a, b = unify(a, b)
    return a._map(lambda x, y: jnp.where(condition, x, y), b)


def concatenate(arrays: Sequence[Elements], axis: int = -1) -> Elements:
    """Of arrays in one field."""
    return arrays[0]._map(lambda *planes: jnp.concatenate(planes, axis), *arrays[1:])


def stack(arrays: Sequence[Elements], axis: int = -1) -> Elements:
    """Of arrays in one field."""
    return arrays[0]._map(lambda *planes: jnp.stack(planes, axis), *arrays[1:])


def _by_coefficient(
    operation: Callable[[Residue, Residue], Residue], a: Elements, b: Elements
) -> Elements:
    pairs = zip(a.coefficients, b.coefficients, strict=True)
    return Elements(a.field, tuple(w for x, y in pairs for w in operation(x.planes, y.planes)))


@functools.partial(jax.jit, inline=True)  # traced once for each field and shape
def _multiply(a: Elements, b: Elements) -> Elements:
    """The product of two polynomials in x, modulo the field's own."""
    field = common_field(a.field, b.field)
    if field.degree == 1:
        return Elements(field, a.prime.multiply(a.planes, b.planes))
    if min(a.field.degree, b.field.degree) > _MOST_UNROLLED_DEGREE:
        return _multiply_in_a_loop(a, b)
    product: dict[int, Elements] = {}
    for i, x in enumerate(a.coefficients):
        for j, y in enumerate(b.coefficients):
            product[i + j] = product[i + j] + x * y if i + j in product else x * y
    for k in reversed(range(field.degree, len(product))):
        for i, c in enumerate(field.polynomial[:-1], k - field.degree):
            if c:
                product[i] -= product[k] if c == 1 else product[k] * c
    return Elements.from_coefficients(field, [product[k] for k in range(field.degree)])


def _multiply_in_a_loop(a: Elements, b: Elements) -> Elements:
    """By Horner's rule in x, as XLA takes minutes over a few long products written out."""
    field, factor = a.field, stack(b.coefficients)
    lower_terms = Elements.constant(field.base, field.polynomial[:-1])

    def step(total: Elements, coefficient: Elements) -> tuple[Elements, None]:
        shifted = concatenate([0 * total[..., :1], total[..., :-1]])
        return shifted - total[..., -1:] * lower_terms + coefficient[..., None] * factor, None

    start = Elements.full(field.base, 0, factor.shape).varying_like(a, b)
    total, _ = jax.lax.scan(step, start, stack(a.coefficients[::-1], 0))
    return Elements.from_coefficients(field, [total[..., k] for k in range(field.degree)])
