"""Plain operators under `jit`, gathered into kernels.

XLA's time to compile a chain of wide products grows exponentially. So an operator on traced arrays
only notes what to do. When something reads the result, a short chain goes to XLA as it is, and a
long one becomes a fused function.
"""

from __future__ import annotations

import dataclasses
import operator
import weakref
from collections.abc import Callable, Sequence

import jax
from jax.extend import core

from jaxfield.arrays import array, elementwise
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.field import Field
from jaxfield.fields.planes import Shape
from jaxfield.programs.fusion import fuse

_MOST_XLA_PRODUCTS, _MOST_XLA_LINKS = 48, 200  # products of words, and operations
_OPERATORS: dict[str, Callable[..., object]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}

# For each trace, the products of several words that XLA has got.
_given_to_xla: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()


@dataclasses.dataclass(eq=False)
class Link:
    """An operation whose result has no planes yet."""

    name: str
    operands: Sequence[Link | FieldArray]
    field: Field
    shape: Shape
    trace: object
    holder: Callable[[], FieldArray | None] = lambda: None  # the user's array, while it lives
    users: int = 0
    was_fused: bool = False
    value: FieldArray | None = None

    def planes(self) -> tuple[jax.Array, ...]:
        """They belong to the trace that made the link, even if an inner one asks."""
        if self.value is None:
            no_mesh = jax.sharding.AbstractMesh((), ())
            with core.set_current_trace(self.trace), jax.sharding.use_abstract_mesh(no_mesh):
                self._compute()
        assert self.value is not None
        return self.value.planes

    def _is_inside(self, x: Link | FieldArray) -> bool:
        """A smaller operand is computed apart, or else each entry would repeat it."""
        return (
            isinstance(x, Link)
            and x.value is None
            and (x.shape, x.trace) == (self.shape, self.trace)
        )

    def _chain(self) -> list[Link]:
        """Each link after its operands."""
        order: dict[Link, None] = {}
        pending = [self]
        while pending:
            operands = pending[-1].operands
            missing = [
                x for x in operands if isinstance(x, Link) and self._is_inside(x) and x not in order
            ]
            if missing:
                pending += missing
            else:
                order[pending.pop()] = None
        return [*order]

    def _compute(self) -> None:
        chain = self._chain()
        products = [
            x.operands[0].field.words * x.operands[1].field.words
            for x in chain
            if x.name == "multiply"
        ]
        if sum(products) > _MOST_XLA_PRODUCTS or len(chain) > _MOST_XLA_LINKS:
            return self._fuse(chain)
        for link in chain:
            link._finish(elementwise.at_once(link.name, *map(_value_of, link.operands)))
        # XLA would join short chains that only a move separates.
        wide = sum(count for count in products if count > 1)
        _given_to_xla[self.trace] = total = _given_to_xla.get(self.trace, 0) + wide
        if wide and total > _MOST_XLA_PRODUCTS:
            self._finish(jax.lax.optimization_barrier(self.value))

    def _fuse(self, chain: Sequence[Link]) -> None:
        inside = set(map(id, chain))
        inputs = {id(x): x for link in chain for x in link.operands if id(x) not in inside}
        # A link that is wanted a second time is stored, so that none is computed a third time.
        stored = [
            x
            for x in chain
            if x is self or (x.was_fused and (x.users > 1 or x.holder() is not None))
        ]

        def replay(*symbols: object) -> list[object]:
            values = dict(zip(inputs, symbols, strict=True))
            for link in chain:
                values[id(link)] = _OPERATORS[link.name](*(values[id(x)] for x in link.operands))
                link.was_fused = True
            return [values[id(link)] for link in stored]

        for link, value in zip(stored, fuse(replay)(*map(_value_of, inputs.values())), strict=True):
            link._finish(value)

    def _finish(self, value: FieldArray | None) -> None:
        self.value, self.operands = value, ()


def _value_of(x: Link | FieldArray) -> FieldArray:
    if isinstance(x, FieldArray):
        return x
    x.planes()
    assert x.value is not None
    return x.value


def defer(name: str, x: FieldArray, y: FieldArray, field: Field, shape: Shape) -> FieldArray:
    operands = [vars(z).get("_link", z) for z in (x, y)]
    for operand in set(z for z in operands if isinstance(z, Link)):
        operand.users += 1
    link = Link(name, operands, field, shape, core.find_top_trace(()))
    if not jax.sharding.get_abstract_mesh().empty:  # an array's type then has more than a shape
        link._compute()
        return _value_of(link)
    result = object.__new__(FieldArray)
    vars(result).update(field=field, _link=link)
    link.holder = weakref.ref(result)
    return result


array.attached["defer"] = defer
