"""Turns a Python function of field elements into a `Program`."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.elementwise import inverse
from jaxfield.arrays.field import Field
from jaxfield.arrays.operands import field_operands
from jaxfield.arrays.overrides import Traced, first_traced
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import Planes, Shape
from jaxfield.programs.program import LEAVES, Program, Step
from jaxfield.runtime.sizes import integer

MAX_STEPS = 2**17


def _require_room(count: int) -> None:
    if count > MAX_STEPS:
        raise ValueError(
            f"the function has more than the limit of {MAX_STEPS} operations and inputs"
        )


@dataclasses.dataclass(frozen=True, eq=False)
class _Node:
    """One element. Python ints stand for constants."""

    tracer: Tracer
    kind: str
    operands: tuple[Any, ...]  # nodes, or a leaf's index
    degree: int
    depth: int

    def __add__(self, other: Any) -> Any:
        return self if self.tracer.is_constant(other, 0) else self.tracer.apply("add", self, other)

    def __sub__(self, other: Any) -> Any:
        return (
            self
            if self.tracer.is_constant(other, 0)
            else self.tracer.apply("subtract", self, other)
        )

    def __rsub__(self, other: Any) -> Any:
        return self.tracer.apply("subtract", other, self)

    def __neg__(self) -> Any:
        return 0 - self

    def __mul__(self, other: Any) -> Any:
        if self.tracer.is_constant(other, 1):
            return self
        return (
            self + self
            if self.tracer.is_constant(other, 2)
            else self.tracer.apply("multiply", self, other)
        )

    def __pow__(self, exponent: int) -> Any:
        if exponent < 0:
            return self.tracer.apply("invert", self, self) ** -exponent
        result: Any = 1
        if self.tracer.elementwise and exponent:  # a sumcheck needs the polynomial, not its values
            exponent = (exponent - 1) % (self.tracer.field.order - 1) + 1
        for bit in bin(exponent)[2:]:
            result = result * result * self if bit == "1" else result * result
        return result

    __radd__ = __add__
    __rmul__ = __mul__


class Tracer:
    """Records the operations on `Symbol`s, each once. It is used for one call of one function."""

    def __init__(self, field: Field, *, elementwise: bool) -> None:
        self.field, self.elementwise = field, elementwise  # the field widens as values come
        self.tables: list[FieldArray] = []
        self.captured: list[FieldArray] = []
        self._extension_columns: list[bool] = []
        self._counts = {"base": 0, "extension": 0}
        self._nodes: dict[tuple[Any, ...], _Node] = {}
        self._lifted: dict[int, tuple[FieldArray, Symbol]] = {}

    def _node(self, kind: str, operands: tuple[Any, ...], degree: int = 0, depth: int = 0) -> _Node:
        _require_room(len(self._nodes) + 1)
        return self._nodes.setdefault((kind, *operands), _Node(self, kind, operands, degree, depth))

    def _leaves(self, kind: str, first: int, shape: Shape) -> np.ndarray:
        _require_room(len(self._nodes) + math.prod(shape))
        nodes = np.empty(shape, object)
        for i, place in enumerate(np.ndindex(shape)):
            nodes[place] = self._node(kind, (first + i,), int(kind == "column"))
        return nodes

    def columns(self, table: FieldArray, shape: Shape) -> Symbol:
        """Adds a table, which gives the function columns in this shape."""
        nodes = self._leaves("column", len(self._extension_columns), shape)
        self.field = common_field(self.field, table.field)
        self.tables.append(table)
        self._extension_columns += [table.field.degree > 1] * nodes.size
        return Symbol(self, nodes)

    def argument(self, x: FieldArray) -> Symbol:
        """Adds an array of an elementwise function. A single element serves every entry."""
        nodes = self.columns(x, ()).nodes if x.shape else self._capture(x)
        return WholeArray(self, nodes, x.field, x.shape)

    def _capture(self, x: FieldArray) -> np.ndarray:
        kind = "extension" if x.field.degree > 1 else "base"
        self.field = common_field(self.field, x.field)
        self.captured.append(x)
        self._counts[kind] += x.size
        return self._leaves(kind, self._counts[kind] - x.size, x.shape)

    def symbol(self, value: Any) -> Symbol:
        """Any operand, with the value that it has now."""
        if isinstance(value, Symbol):
            if value.tracer is not self:
                raise TypeError("a value of one traced function was used in another")
            return value
        if isinstance(value, int | np.integer):
            return Symbol(self, int(value))
        if first_traced(value) is not None:
            if self.elementwise:
                _refuse_move()
            return Symbol(self, np.stack([self.lift(item) for item in value]))
        # Only a field array is immutable, and so may be known by its identity.
        _, x = field_operands(FieldArray(self.field.base, ()), value)
        if id(x) not in self._lifted:
            symbol = self.argument(x) if self.elementwise else Symbol(self, self._capture(x))
            self._lifted[id(x)] = x, symbol
        return self._lifted[id(x)][1]

    def lift(self, value: Any) -> np.ndarray:
        """Any operand as an array of nodes and ints."""
        return self.symbol(value).nodes

    def is_constant(self, value: object, constant: int) -> bool:
        return isinstance(value, int) and (value - constant) % self.field.modulus == 0

    def _as_node(self, value: Any) -> _Node:
        return (
            value
            if isinstance(value, _Node)
            else self._node("constant", (value % self.field.modulus,))
        )

    def apply(self, kind: str, *operands: Any) -> _Node:
        a, b = map(self._as_node, operands)
        if kind == "invert" and not self.elementwise:
            raise TypeError(
                "a sumcheck cannot divide by a value of its tables: it needs a polynomial. "
                "Multiply the constraint out, or pass the inverse as a table."
            )
        if kind in ("add", "multiply") and (kind, b, a) in self._nodes:
            return self._nodes[kind, b, a]
        degree = a.degree + b.degree if kind == "multiply" else max(a.degree, b.degree)
        return self._node(kind, (a, b), degree, max(a.depth, b.depth) + 1)

    def finish(self, results: Sequence[Any]) -> Program:
        """The steps that the results need. The deeper operand comes first, so few values wait."""
        outputs = []
        for result in results:
            nodes = self.lift(result)
            if nodes.shape:
                raise ValueError(
                    f"the function must return one element, got shape {nodes.shape}. Combine "
                    "constraints with powers of a challenge, as in jf.vecdot(constraints, powers)."
                )
            outputs.append(self._as_node(nodes[()]))
        steps: list[Step] = []
        constants: list[int] = []
        places: dict[_Node, int] = {}
        pending = outputs[::-1]
        while pending:
            node = pending.pop()
            if node in places:
                continue
            if node.kind == "constant":
                steps.append(Step("base", self._counts["base"] + len(constants)))
                constants += node.operands
            elif node.kind in LEAVES:
                steps.append(Step(node.kind, *node.operands))
            elif missing := [operand for operand in node.operands if operand not in places]:
                pending += [node, *sorted(missing, key=lambda operand: operand.depth)]
                continue
            else:
                steps.append(Step(node.kind, *(places[operand] for operand in node.operands)))
            places[node] = len(steps) - 1
        degree = max(node.degree for node in outputs)
        placed = tuple(places[node] for node in outputs)
        return Program(
            self.field.extension if self.field.is_builtin else self.field,
            tuple(self._extension_columns),
            self._counts["base"] + len(constants),
            self._counts["extension"],
            tuple(constants),
            tuple(steps),
            placed,
            degree,
        )


def _refuse_decision(*_: object) -> NoReturn:
    raise TypeError(
        "a traced function cannot compare a field value, branch on it or read it as a number: "
        "it is traced once for all rows. Use arithmetic, such as s * a + (1 - s) * b."
    )


def _refuse_move(*_: object) -> NoReturn:
    raise TypeError(
        "a fused function is elementwise, so it cannot index, reshape, transpose, stack or sum its "
        "arrays. Do that outside it."
    )


def _arithmetic(operation: Callable[..., Any], reflected: bool = False) -> Callable[..., Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        other = self.tracer.symbol(other)
        a, b = (other.nodes, self.nodes) if reflected else (self.nodes, other.nodes)
        if operation is not operator.matmul:
            _require_room(math.prod(np.broadcast_shapes(a.shape, b.shape)))
        return self._derived(operation(a, b), other)

    return method


class Symbol(Traced):
    """What a traced function gets for field elements. It indexes and broadcasts as in NumPy."""

    __array_ufunc__ = None  # so that NumPy defers to the reflected operators
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, tracer: Tracer, nodes: Any) -> None:
        self.tracer, self.nodes = tracer, np.asarray(nodes, object)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __matmul__, __rmatmul__ = _arithmetic(operator.matmul), _arithmetic(operator.matmul, True)
    __bool__ = __int__ = __index__ = __eq__ = __ne__ = _refuse_decision
    __lt__ = __le__ = __gt__ = __ge__ = _refuse_decision

    def _derived(self, nodes: Any, other: Symbol) -> Symbol:
        return Symbol(self.tracer, nodes)

    def _apply(self, name: str, operands: tuple, *arguments: Any, **options: Any) -> Symbol:
        if name in _ELEMENTWISE:
            return _ELEMENTWISE[name](*operands)
        if self.tracer.elementwise:
            raise TypeError(f"jf.{name} is not elementwise, so it cannot be fused")
        lift = self.tracer.lift
        nodes = [[*map(lift, x)] if isinstance(x, list | tuple) else lift(x) for x in operands]
        on_nodes: Callable[..., np.ndarray] = _vecdot if name == "vecdot" else getattr(np, name)
        return Symbol(self.tracer, on_nodes(*nodes, *arguments, **options))

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        raise TypeError(
            f"numpy.{function.__name__} cannot be traced. Use the functions of jaxfield."
        )

    def __neg__(self) -> Symbol:
        return 0 - self

    def __pow__(self, exponent: int) -> Symbol:
        exponent, p = integer("an exponent", exponent), self.tracer.field.modulus

        def power(x: Any) -> Any:
            if isinstance(x, _Node):
                return x**exponent
            return pow(x, exponent, p) if x % p else int(not exponent)

        return self._derived(np.frompyfunc(power, 1, 1)(self.nodes), self)

    def __truediv__(self, other: Any) -> Symbol:
        if isinstance(other, Planes):
            return self * inverse(other)  # type: ignore[arg-type]
        return self * self.tracer.symbol(other) ** -1

    def __rtruediv__(self, other: Any) -> Symbol:
        return self**-1 * other

    def __getitem__(self, index: Any) -> Symbol:
        if not self.shape and index not in ((), ..., None):
            raise IndexError("this value is a single element of each row, and has no axis to index")
        return Symbol(self.tracer, self.nodes[index])

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Symbol]:
        return (self[i] for i in range(len(self)))

    @property
    def shape(self) -> Shape:
        return self.nodes.shape

    @property
    def T(self) -> Symbol:
        return Symbol(self.tracer, self.nodes.T)

    def reshape(self, *shape: Any) -> Symbol:
        return Symbol(self.tracer, self.nodes.reshape(*shape))

    def __repr__(self) -> str:
        return f"Symbol(shape={self.shape})"


class WholeArray(Symbol):
    """What a fused function gets: one node that stands for every entry of an array."""

    def __init__(self, tracer: Tracer, nodes: Any, field: Field, shape: Shape) -> None:
        super().__init__(tracer, nodes)
        self.field, self._shape = field, shape

    def _derived(self, nodes: Any, other: Symbol) -> Symbol:
        field = common_field(self.field, getattr(other, "field", self.field))
        return WholeArray(self.tracer, nodes, field, np.broadcast_shapes(self.shape, other.shape))

    @property
    def shape(self) -> Shape:
        return self._shape

    T = property(_refuse_move)
    __getitem__ = __len__ = __matmul__ = __rmatmul__ = reshape = _refuse_move


_ELEMENTWISE: dict[str, Callable[..., Symbol]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "inverse": lambda x: x**-1,
}


def _vecdot(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    """NumPy's own conjugates its first operand."""
    return (np.moveaxis(x, axis, -1) * np.moveaxis(y, axis, -1)).sum(-1)
