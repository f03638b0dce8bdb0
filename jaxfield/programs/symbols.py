"""What a traced function gets in place of field arrays."""

from __future__ import annotations

import abc
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.bits import checked_bit_counts
from jaxfield.arrays.elementwise import inverse
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import host_array, index_array, integer_array
from jaxfield.arrays.overrides import Traced, first_traced
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import Shape
from jaxfield.programs.graph import MAX_STEPS, Graph, require_room
from jaxfield.runtime.sizes import count, integer


class Recorder(abc.ABC):
    """Makes symbols of a function's operands."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @abc.abstractmethod
    def capture(self, values: Values) -> Symbol:
        """Of an array that the function did not get as an argument."""

    def note(self, nodes: np.ndarray) -> None:  # noqa: B027
        """Called with the steps of each result, while its line of Python runs."""

    def leaves(self, kind: str, first: int, shape: Shape) -> Symbol:
        require_room(len(self.graph.steps) + math.prod(shape))
        nodes = [self.graph.leaf(kind, first + i) for i in range(math.prod(shape))]
        return Symbol(self, np.array(nodes, int).reshape(shape))

    def constants(self, integers: np.ndarray) -> Symbol:
        require_room(integers.size)
        nodes = [self.graph.constant(int(x)) for x in integers.flat]
        return Symbol(self, np.array(nodes, int).reshape(integers.shape))

    def stack(self, symbols: Sequence[Symbol]) -> Symbol:
        return Symbol(self, np.stack([symbol.nodes for symbol in symbols]))

    def symbol(self, value: Any) -> Symbol:
        """Any operand, with the value that it has now."""
        if isinstance(value, Symbol):
            if value.recorder is not self:
                raise TypeError("a value of one traced function was used in another")
            return value
        if isinstance(value, int | np.integer):
            return Symbol(self, self.graph.constant(int(value)))
        if isinstance(value, Condition):
            raise TypeError("a comparison is no field element. Use jf.where(comparison, 1, 0).")
        if first_traced(value) is not None:
            return self.stack([*map(self.symbol, value)])
        return self.capture(value)


def _refuse_decision(*_: object) -> NoReturn:
    raise TypeError(
        "a traced function cannot compare a field value, branch on it or read it as a number: "
        "it is traced once for all rows. Use arithmetic, such as s * a + (1 - s) * b, or outside "
        "a constraint jf.where."
    )


class Symbol(Traced):
    """An array of steps. It indexes and broadcasts as in NumPy."""

    __array_ufunc__ = None  # so that NumPy defers to the reflected operators
    __hash__ = None  # type: ignore[assignment]
    __bool__ = __int__ = __index__ = _refuse_decision

    def __init__(self, recorder: Recorder, nodes: np.ndarray | int) -> None:
        self.recorder, self.nodes = recorder, np.asarray(nodes, int)

    def _derived(self, nodes: np.ndarray | int, others: Sequence[Symbol], is_base: bool) -> Symbol:
        return Symbol(self.recorder, nodes)

    def _each(self, step: Callable[..., int], *others: object, is_base: bool = False) -> Symbol:
        """step(graph, node, other nodes...) at each place."""
        graph, symbols = self.recorder.graph, [*map(self.recorder.symbol, others)]
        arrays = [self.nodes, *(x.nodes for x in symbols)]
        nodes: np.ndarray | int
        if any(x.ndim for x in arrays):
            shape = np.broadcast_shapes(*(x.shape for x in arrays))
            require_room(math.prod(shape))
            flat = (np.broadcast_to(x, shape).ravel().tolist() for x in arrays)
            nodes = np.array([*map(step, itertools.repeat(graph), *flat)], int).reshape(shape)
        else:
            nodes = step(graph, *map(int, arrays))
        result = self._derived(nodes, symbols, is_base)
        self.recorder.note(result.nodes)
        return result

    def __add__(self, other: object) -> Symbol:
        return self._each(Graph.add, other)

    def __sub__(self, other: object) -> Symbol:
        return self._each(Graph.subtract, other)

    def __mul__(self, other: object) -> Symbol:
        return self._each(Graph.multiply, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: object) -> Symbol:
        return self._each(lambda graph, a, b: graph.subtract(b, a), other)

    def __neg__(self) -> Symbol:
        return 0 - self

    def __pos__(self) -> Symbol:
        return self

    def __pow__(self, exponent: int) -> Symbol:
        exponent = integer("an exponent", exponent)
        return self._each(lambda graph, a: graph.power(a, exponent))

    def __truediv__(self, other: object) -> Symbol:
        if isinstance(other, FieldArray):
            return self * inverse(other)
        return self * self.recorder.symbol(other) ** -1

    def __rtruediv__(self, other: object) -> Symbol:
        return self**-1 * other

    def __matmul__(self, other: object) -> Symbol:
        return _matmul(self, self.recorder.symbol(other))

    def __rmatmul__(self, other: object) -> Symbol:
        return _matmul(self.recorder.symbol(other), self)

    def _compared(self, step: Callable[[Graph, int, int], int], other: object) -> Condition:
        if self.recorder.graph.most_degree is not None:
            _refuse_decision()
        return Condition(self._each(step, other, is_base=True))

    def _ordered(self, other: object, *, is_reversed: bool) -> Condition:
        p = self.recorder.graph.modulus
        if p and not isinstance(other, FieldArray) and first_traced(other) is None:
            given = np.asarray(integer_array(other, p))  # type: ignore[arg-type]
            if ((given < 0) | (given >= p)).any():
                raise ValueError(f"an integer compared with a field value must be in [0, {p})")
        return self._compared(
            lambda graph, *pair: graph.other("less", *pair[:: -1 if is_reversed else 1]), other
        )

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return self._compared(
            lambda graph, a, b: graph.other("is_zero", graph.subtract(a, b)), other
        )

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: object) -> Condition:
        return self._ordered(other, is_reversed=False)

    def __gt__(self, other: object) -> Condition:
        return self._ordered(other, is_reversed=True)

    def __le__(self, other: object) -> Condition:
        return ~(self > other)

    def __ge__(self, other: object) -> Condition:
        return ~(self < other)

    def _moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Symbol:
        return Symbol(self.recorder, move(self.nodes))

    def __getitem__(self, index: Any) -> Symbol:
        if not self.shape and index not in ((), ..., None):
            raise IndexError("this value is a single element of each row, and has no axis to index")
        return self._moved(lambda nodes: nodes[index])

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Symbol]:
        return (self[i] for i in range(len(self)))

    @property
    def shape(self) -> Shape:
        return self.nodes.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Symbol:
        return self._moved(np.transpose)

    def reshape(self, *shape: Any) -> Symbol:
        return self._moved(lambda nodes: nodes.reshape(*shape))

    def ravel(self) -> Symbol:
        return self.reshape(-1)

    def __repr__(self) -> str:
        return f"Symbol(shape={self.shape})"

    def __array_function__(self, function: Callable[..., object], *_: object) -> NoReturn:
        raise TypeError(f"numpy.{function.__name__} cannot be traced. Use jaxfield's functions.")

    def _apply(self, name: str, operands: tuple, *arguments: Any, **options: Any) -> Any:
        if name in _OPERATORS:
            return _OPERATORS[name](*operands)
        if name == "where":
            return _where(self.recorder, *operands)
        if name in ("stack", "concatenate"):
            parts = [self.recorder.symbol(x).nodes for x in operands[0]]
            return self._moved(lambda _: getattr(np, name)(parts, *arguments, **options))
        symbols = [*map(self.recorder.symbol, operands)]
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*symbols, *arguments, **options)
        return symbols[0]._moved(lambda nodes: getattr(np, name)(nodes, *arguments, **options))


class WholeArray(Symbol):
    """What a fused function gets: one step that stands for every entry of an array."""

    def __init__(
        self, recorder: Recorder, nodes: np.ndarray | int, field: Field, shape: Shape
    ) -> None:
        super().__init__(recorder, nodes)
        self.field, self._shape = field, shape

    def _derived(self, nodes: np.ndarray | int, others: Sequence[Symbol], is_base: bool) -> Symbol:
        field = common_field(self.field, *(x.field for x in others if isinstance(x, WholeArray)))
        shape = np.broadcast_shapes(self.shape, *(x.shape for x in others))
        return WholeArray(self.recorder, nodes, field.base if is_base else field, shape)

    @property
    def shape(self) -> Shape:
        return self._shape

    @staticmethod
    def refuse_move(*_: object) -> NoReturn:
        raise TypeError(
            "a fused function is elementwise, so it cannot index, reshape, transpose or stack its "
            "arrays. Do that outside it, or use jf.map_rows."
        )

    __getitem__ = __len__ = __matmul__ = __rmatmul__ = refuse_move

    def _moved(self, move: object) -> NoReturn:
        self.refuse_move()

    def _apply(self, name: str, operands: tuple, *arguments: Any, **options: Any) -> Any:
        if name not in _OPERATORS and name != "where":
            raise TypeError(f"jf.{name} is not elementwise, so it cannot be fused")
        return super()._apply(name, operands, *arguments, **options)


class Condition(Traced):
    """The result of a comparison, for `jf.where`. `flags` are 0 or 1."""

    __bool__ = _refuse_decision

    def __init__(self, flags: Symbol) -> None:
        self.flags = flags

    def __invert__(self) -> Condition:
        return Condition(1 - self.flags)

    def __and__(self, other: Condition) -> Condition:
        return Condition(self.flags * other.flags)

    def __or__(self, other: Condition) -> Condition:
        return ~(~self & ~other)

    def __xor__(self, other: Condition) -> Condition:
        return Condition((self.flags - other.flags) ** 2)

    def __getitem__(self, index: Any) -> Condition:
        return Condition(self.flags[index])

    def _apply(self, name: str, operands: tuple, *arguments: Any, **options: Any) -> Any:
        return self.flags._apply(name, operands, *arguments, **options)


def _where(recorder: Recorder, condition: Any, x: object, y: object) -> Symbol:
    a, b = recorder.symbol(x), recorder.symbol(y)
    is_mask = first_traced(condition) is None and not isinstance(condition, FieldArray)
    if is_mask and not isinstance(a, WholeArray) and not isinstance(b, WholeArray):
        return Symbol(recorder, np.where(host_array(condition).astype(bool), a.nodes, b.nodes))
    if not isinstance(condition, Condition):
        condition = recorder.symbol(condition) != 0
    return condition.flags._each(
        lambda graph, flag, a, b: graph.add(b, graph.multiply(flag, graph.subtract(a, b))), a, b
    )


def _reduce(
    step: Callable[[Graph, int, int], int],
    identity: int,
    x: Symbol,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
) -> Symbol:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    graph, moved = x.recorder.graph, np.moveaxis(x.nodes, axes, range(-len(axes), 0))
    shape = moved.shape[: x.ndim - len(axes)]
    rows = moved.reshape(math.prod(shape), math.prod(moved.shape[len(shape) :])).tolist()
    combine, start = functools.partial(step, graph), graph.constant(identity)
    nodes = np.array([functools.reduce(combine, row, start) for row in rows], int).reshape(shape)
    x.recorder.note(nodes)
    return Symbol(x.recorder, np.expand_dims(nodes, axes) if keepdims else nodes)


_sum = functools.partial(_reduce, Graph.add, 0)


def _vecdot(x: Symbol, y: Symbol, axis: int = -1) -> Symbol:
    x, y = (z._moved(lambda nodes: np.moveaxis(nodes, axis, -1)) for z in (x, y))
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"cannot sum over axes of lengths {x.shape[-1]} and {y.shape[-1]}")
    return _sum(x * y, -1)


def _matmul(x: Symbol, y: Symbol) -> Symbol:
    if not x.ndim or not y.ndim:
        raise ValueError(f"cannot multiply matrices of shapes {x.shape} and {y.shape}")
    if y.ndim == 1:
        return _vecdot(x, y)
    columns = y._moved(lambda nodes: nodes.mT)
    return (
        _vecdot(x, columns) if x.ndim == 1 else _vecdot(x[..., None, :], columns[..., None, :, :])
    )


def _powers(x: Symbol, n: int) -> Symbol:
    row = itertools.accumulate([x] * count("n", n, MAX_STEPS), operator.mul, initial=x**0)
    return Symbol(x.recorder, np.stack([power.nodes for power in row], -1)[..., :-1])


def _bits(x: Symbol, count: int, width: int = 1) -> Symbol:
    count, width = checked_bit_counts(count, width)

    def digit(graph: Graph, a: int, shift: int) -> int:
        is_past_the_end = graph.modulus and shift >= graph.modulus.bit_length()
        return graph.constant(0) if is_past_the_end else graph.other("bits", a, 64 * shift + width)

    from_shifts = [x._each(functools.partial(digit, shift=k * width)) for k in range(count)]
    return Symbol(x.recorder, np.stack([x.nodes, *(d.nodes for d in from_shifts)], -1)[..., 1:])


_OPERATORS: dict[str, Callable[..., object]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "inverse": lambda x: x**-1,
}
_FUNCTIONS: dict[str, Callable[..., Symbol]] = {
    "sum": _sum,
    "prod": functools.partial(_reduce, Graph.multiply, 1),
    "vecdot": _vecdot,
    "matmul": _matmul,
    "powers": _powers,
    "bits": _bits,
    "take": lambda x, indices, axis=None: x._moved(lambda n: n.take(index_array(indices), axis)),
}
