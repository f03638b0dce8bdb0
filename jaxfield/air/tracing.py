"""Turns a Python function of a row into an AIR's definition."""

from __future__ import annotations

import dataclasses
import inspect
import math
import pathlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from jaxfield.air.definition import (
    MAX_DEGREE,
    MAX_PERIOD,
    MAX_WIDTH,
    Definition,
    Layout,
    Lookup,
)
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import Integers, integer_array
from jaxfield.arrays.operands import stack_if_elements
from jaxfield.programs.graph import Graph, require_room
from jaxfield.programs.symbols import Condition, Recorder, Symbol
from jaxfield.runtime.sizes import count, exact_log2

type Line = tuple[str, int]

_PACKAGE = str(pathlib.Path(__file__).parents[1] / "_")[:-1]


@dataclasses.dataclass(frozen=True, eq=False)
class Row:
    """What an AIR's function reads. After the last row comes the first.

    A selector is zero outside its rows, but a prover need not make it 1 inside them. So multiply a
    whole constraint by it, and use it in no other way. `is_transition` is zero on the last row.

    >>> jf.Air(lambda t: [t.is_last * (t.row - t.fixed)], width=2, fixed_width=2).degree
    2
    """

    row: Symbol
    next: Symbol
    fixed: Symbol
    fixed_next: Symbol
    public: Symbol
    periodic: Symbol
    is_first: Symbol
    is_last: Symbol
    is_transition: Symbol


@dataclasses.dataclass(frozen=True, eq=False)
class Send:
    """Puts the tuple `values` on a bus `multiplicity` times. Over a proof, each bus must balance.

    A bus is an integer or a name. `bound` is the most that one row sends, so that counts cannot
    wrap around p. The AIR's own constraints must keep `multiplicity` within it.

    >>> jf.Air(lambda t: [jf.Send("bytes", t.row[0])], width=1, name="values")
    Air('values', width=1, lookups=1)
    """

    bus: int | str
    values: Any
    multiplicity: Any = 1
    bound: int = 1


@dataclasses.dataclass(frozen=True, eq=False)
class Receive:
    """Takes the tuple `values` off a bus `multiplicity` times.

    A table of allowed values may leave its multiplicity free. Where each receipt must stand for a
    send, the AIR must keep it within `bound`, as for a `Send`.

    >>> jf.Air(lambda t: [jf.Receive("bytes", t.fixed, t.row[0])], width=1, fixed_width=1).degree
    0
    """

    bus: int | str
    values: Any
    multiplicity: Any = 1
    bound: int = 1


def checked_bus(bus: object) -> int | str:
    if not isinstance(bus, str):
        return count("a bus", bus, 2**32 - 1)  # type: ignore[arg-type]
    if not bus or (bus.isascii() and bus.isdigit()):
        raise ValueError(f"a bus's name must not be empty or a number, got {bus!r}")
    return bus


class _AirRecorder(Recorder):
    """Whatever the function captures is a constant."""

    def __init__(self, notes_lines: bool) -> None:
        super().__init__(Graph(None, MAX_DEGREE))
        self.notes_lines = notes_lines
        self.lines: dict[int, Line] = {}

    def integers(self, values: Values) -> np.ndarray:
        x = stack_if_elements(values)
        if isinstance(x, FieldArray):
            if x._is_traced or x.field.degree > 1:
                raise TypeError(
                    "an AIR can capture only constants of a prime field. Make the AIR outside "
                    "jit, and pass what changes between proofs as public values."
                )
            if self.graph.modulus not in (None, x.field.modulus):
                raise TypeError(f"the AIR has constants of {x.field}, and of another field")
            self.graph.modulus = x.field.modulus
        return np.asarray(integer_array(x)).astype(object)

    def capture(self, values: Values) -> Symbol:
        return self.constants(self.integers(values))

    def note(self, nodes: np.ndarray) -> None:
        frame = inspect.currentframe() if self.notes_lines else None
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        if frame:
            line = frame.f_code.co_filename, frame.f_lineno
            for node in nodes.ravel().tolist():
                self.lines.setdefault(node, line)

    def lookup(self, item: Send | Receive) -> Lookup:
        values, multiplicity = self.symbol(item.values), self.symbol(item.multiplicity)
        if values.ndim > 1 or not values.size or multiplicity.shape:
            raise ValueError(
                "a lookup takes one tuple of values and one multiplicity, got shapes "
                f"{values.shape} and {multiplicity.shape}"
            )
        bound, steps = count("bound", item.bound, 2**32 - 1), tuple(values.nodes.ravel().tolist())
        is_send, p = isinstance(item, Send), self.graph.modulus
        constant = self.graph.value(int(multiplicity.nodes)) or 1
        size = min(constant % p, -constant % p) if p else abs(constant)
        if is_send and size > bound:
            raise ValueError(f"a Send's multiplicity must be within its bound of {bound}")
        bound = count("a multiplicity", max(bound, size), 2**32 - 1)
        return Lookup(is_send, checked_bus(item.bus), steps, int(multiplicity.nodes), bound)


def _flattened(returned: object) -> Iterator[Any]:
    if isinstance(returned, list | tuple | Iterator):
        for item in returned:
            yield from _flattened(item)
    else:
        yield returned


def _yielding_line(returned: Any) -> Line | None:
    while inspect.isgenerator(getattr(returned, "gi_yieldfrom", None)):
        returned = returned.gi_yieldfrom
    frame = getattr(returned, "gi_frame", None)
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def trace(
    fn: Callable[[Row], Iterable[Any]],
    width: int,
    fixed_width: int,
    num_public: int,
    name: str | None,
    periodic: Sequence[Integers],
) -> Definition:
    name = getattr(fn, "__name__", type(fn).__name__) if name is None else name
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, got {name!r}")
    sizes = {"width": width, "fixed_width": fixed_width, "num_public": num_public}
    sizes["the number of periodic columns"] = len(periodic)
    layout = Layout(*(count(*item, MAX_WIDTH) for item in sizes.items()))
    if not layout.width:
        raise ValueError("width must be at least 1")
    recorder = _AirRecorder(not inspect.isgeneratorfunction(fn))
    periods = [*map(recorder.integers, periodic)]
    for period in periods:
        if period.ndim != 1:
            raise ValueError("periodic must be a list of columns, each a list of values")
        exact_log2("a period", period.size, MAX_PERIOD.bit_length() - 1)

    def source(name: str) -> Symbol:
        shape = layout.shapes[name]
        nodes = [layout.leaf(recorder.graph, name, i) for i in range(math.prod(shape))]
        return Symbol(recorder, np.array(nodes, int).reshape(shape))

    returned = fn(Row(**{name: source(name) for name in layout.shapes}))
    if returned is None:
        raise TypeError("the function returned nothing. Yield its constraints, or return a list.")
    code = getattr(fn, "__code__", None)
    start = (code.co_filename, code.co_firstlineno) if code else (name, 0)
    constraints: list[int] = []
    lookups, lines = [], []
    for item in _flattened(returned):
        line = _yielding_line(returned)
        try:
            if isinstance(item, Send | Receive):
                lookups.append(recorder.lookup(item))
                continue
            if item is None or isinstance(item, bool | np.bool_ | Condition):
                raise TypeError(f"a constraint is a value that must be zero, got {item!r}")
            nodes = recorder.symbol(item).nodes.ravel().tolist()
            require_room(len(constraints) + len(nodes))
        except (TypeError, ValueError) as error:
            error.add_note('In what File "{}", line {} gave.'.format(*line or start))
            raise
        constraints += nodes
        lines += [line or recorder.lines.get(node, start) for node in nodes]
    definition = Definition(
        name,
        recorder.graph.modulus,
        layout,
        tuple(tuple(map(int, period)) for period in periods),
        *Definition.pruned(recorder.graph, constraints, lookups),
        (),
        (),
    )
    return dataclasses.replace(
        definition,
        next_columns=tuple(definition.reads.get("next", ())),
        fixed_next_columns=tuple(definition.reads.get("fixed_next", ())),
        lines=tuple(lines),
    )
