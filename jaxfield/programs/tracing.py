"""Turns a Python function of field elements into a `Program`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import holds_jax_arrays, integer_array
from jaxfield.arrays.operands import field_operands
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import Planes, Shape
from jaxfield.programs.graph import Graph
from jaxfield.programs.program import Program, Table
from jaxfield.programs.symbols import Recorder, Symbol, WholeArray


class Tracer(Recorder):
    """Serves one call of one function. Field arrays that the function captures become scalars."""

    def __init__(self, field: Field, most_degree: int | None = None) -> None:
        super().__init__(Graph(field.modulus, most_degree))
        self.field = field  # it widens as values come
        self.tables: list[FieldArray] = []
        self.captured: list[FieldArray] = []
        self._tables: list[Table] = []
        self._columns = 0
        self._scalars: list[bool] = []
        self._known: dict[int, tuple[FieldArray, Symbol]] = {}

    def columns(self, table: FieldArray, shape: Shape, shift: int = 0) -> Symbol:
        """Adds a table, which gives the function columns in this shape."""
        self.field = common_field(self.field, table.field)
        symbol = self.leaves("column", self._columns, shape)
        self.tables.append(table)
        self._tables.append(Table(math.prod(shape), table.field.degree > 1, shift))
        self._columns += math.prod(shape)
        return symbol

    def _scalars_of(self, x: FieldArray) -> Symbol:
        self.field = common_field(self.field, x.field)
        symbol = self.leaves("scalar", len(self._scalars), x.shape)
        self.captured.append(x)
        self._scalars += [x.field.degree > 1] * x.size
        return symbol

    def _argument(self, x: FieldArray) -> Symbol:
        return self._scalars_of(x)

    def _is_constant(self, values: Values) -> bool:
        """Integers on the host are part of the function."""
        return not isinstance(values, Planes | jax.Array) and not holds_jax_arrays(values)

    def capture(self, values: Values) -> Symbol:
        if self._is_constant(values):
            return self.constants(np.asarray(integer_array(values, self.field.modulus)))
        # Only a field array is immutable, and so may be known by its identity.
        _, x = field_operands(FieldArray(self.field.base, ()), values)
        if id(x) not in self._known:
            self._known[id(x)] = x, self._argument(x)
        return self._known[id(x)][1]

    def finish(self, results: Sequence[object]) -> Program:
        nodes = [self.symbol(result).nodes.ravel().tolist() for result in results]
        program = Program(
            self.field.extension if self.field.is_builtin else self.field,
            tuple(self._tables),
            tuple(self._scalars),
            (),
            (),
            max((self.graph.degrees[node] for part in nodes for node in part), default=0),
        ).with_results(self.graph, nodes)
        ordered = (x for s in program.steps if s.kind in ("less", "bits") for x in s.operands)
        if any(program.in_extension[x] for x in ordered):
            raise TypeError(f"{self.field} has no order or bits; only a prime field has them")
        return program


class ElementwiseTracer(Tracer):
    """Each array is one column, and a single element serves every entry."""

    def _argument(self, x: FieldArray) -> Symbol:
        symbol = self.columns(x, ()) if x.shape else self._scalars_of(x)
        return WholeArray(self, symbol.nodes, x.field, x.shape)

    def _is_constant(self, values: Values) -> bool:
        return False

    def stack(self, symbols: Sequence[Symbol]) -> Symbol:
        WholeArray.refuse_move()
