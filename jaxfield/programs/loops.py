"""Finds the repeated shapes in a program, so that a kernel runs each as a loop over a table.

Outputs that share costly nodes form a unit. Cheap nodes are computed again by each unit that reads
them. Units that differ only in their columns, scalars and constants have one shape.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from jaxfield.programs.sums import Form

LISTED = -1  # in place of a table that has one column, whose address is read from a list

UNWEIGHTED = -2  # in place of an output's `first`, for a product that holds its own weights
LEAVES = ("column", "scalar", "linear", "quadratic")

# Nodes up to this size may be repeated. 0 repeats only leaves.
_REPEATED_SIZES = (16, 256, 0)
_GOOD_CODE, _GOOD_UNIT = 6000, 1500  # costs at which no other size is tried


class Output(NamedTuple):
    """A node, and the column that it is stored in or the scalar that it is weighted with."""

    node: int
    target: int
    in_extension: bool  # of that column or scalar
    first: int = LISTED  # the first column of that result, if it has several


class Part(NamedTuple):
    """A node of a shape, or with the kind "output" what is done with one or with a product of two.

    `data` is a column's table, an output's `first`, the `b` of "bits", or a sum's coefficients.
    The numbers that differ between units are left out: each leaf's index, each output's target and
    each None in `data`.
    """

    kind: str
    operands: tuple[int, ...]
    data: tuple[int | None, ...]
    in_extension: bool
    degree: int


@dataclasses.dataclass(frozen=True)
class Loop:
    parts: tuple[Part, ...]
    units: list[list[int]]  # the numbers that `parts` leave out, in their order

    @functools.cached_property
    def cost(self) -> int:
        return sum(cost_of(part, self.parts) for part in self.parts)

    def places(self, *kinds: str) -> list[int]:
        """Where the parts of these kinds have their number in a unit."""
        counts = (x.data.count(None) + (x.kind in (*LEAVES, "output")) for x in self.parts)
        pairs = zip(self.parts, itertools.accumulate(counts, initial=0), strict=False)
        return [place for part, place in pairs if part.kind in kinds]


def cost_of(part: Part, parts: Sequence[Part], once_bound: bool = False) -> int:
    """About a GPU's instructions, for one word in the prime field and four in the extension."""

    def size(x: Part) -> int:
        return 4 if x.in_extension or (once_bound and x.degree) else 1

    sizes = [size(parts[x]) for x in part.operands]
    match part.kind:
        case "sum":
            return 2 * sum(sizes) + 3 * size(part) * (None in part.data[:-1])
        case "multiply" | "dot":
            products = sum(a * b for a, b in zip(sizes[::2], sizes[1::2], strict=True))
            return 2 * products + 4 * size(part)
        case "output":
            product = 2 * sizes[0] * sizes[-1] + 4 * max(sizes)
            return 2 * max(sizes) * size(part) + 2 + product * (len(sizes) - 1)
        case "invert":
            return 200 * size(part)
    return 3 * size(part)


def work(loops: Sequence[Loop]) -> int:
    return sum(loop.cost * len(loop.units) for loop in loops)


def score(loops: Sequence[Loop]) -> int:
    """Code takes time to compile and to fetch, and the longest unit bounds a short table's time."""
    return work(loops) + 2 * sum(x.cost for x in loops) + max(x.cost for x in loops)


def find_loops(form: Form, outputs: Sequence[Output], *, joins_columns: bool = False) -> list[Loop]:
    order = form.in_order(output.node for output in outputs)
    candidates = []
    for size in _REPEATED_SIZES:
        units = _units(form, order, outputs, size)
        units = _with_columns_joined(form, units) if joins_columns else units
        if loops := _as_loops(form, units, 8 * len(order) if size else None):
            candidates.append(loops)
            costs = [loop.cost for loop in loops]
            if (
                sum(costs) < _GOOD_CODE
                and max(costs) < _GOOD_UNIT
                and work(loops) < 20 * len(order)
            ):
                break
    return min(candidates, key=score)


def _units(
    form: Form, order: Sequence[int], outputs: Sequence[Output], repeated_size: int
) -> list[list[Output]]:
    sizes: dict[int, int] = {}
    leaders: dict[int, int] = {}  # of the nodes that are too large to repeat

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    for number in order:
        operands = form.nodes[number].operands
        sizes[number] = min(len(operands) + sum(sizes[x] for x in operands), repeated_size + 1)
        if sizes[number] > repeated_size:
            leaders[number] = number
            for x in operands:
                if x in leaders:
                    leaders[leader(x)] = number
    units: dict[int, list[Output]] = {}
    for place, output in enumerate(outputs):
        key = leader(output.node) if output.node in leaders else ~place
        units.setdefault(key, []).append(output)
    return [*units.values()]


def _with_columns_joined(form: Form, units: Sequence[list[Output]]) -> list[list[Output]]:
    """An output of a bare column joins a unit that reads it anyway."""
    bare = {x[0].node: x for x in units if len(x) == 1 and form.nodes[x[0].node].kind == "column"}
    others = [unit for unit in units if bare.get(unit[0].node) is not unit]
    for unit in others if bare else ():
        unit += [bare.pop(x)[0] for x in form.in_order(y.node for y in unit) if x in bare]
    return [*others, *bare.values()]


def shape_of(form: Form, unit: Sequence[Output]) -> tuple[tuple[Part, ...], list[int]]:
    """Also the numbers that the shape leaves out."""
    program, p = form.program, form.p
    small = {1: 1, 2: 2, p - 2: -2, p - 1: -1}  # coefficients that need no product
    ends: dict[int, list[Output]] = {}
    for output in unit:
        ends.setdefault(output.node, []).append(output)
    parts: list[Part] = []
    numbers: list[int] = []
    places: dict[int, int] = {}
    order = form.in_order(ends)
    read = {x for number in order for x in form.nodes[number].operands}
    for number in order:
        kind, operands, data = form.nodes[number]
        kept: tuple[int | None, ...] = data
        if kind == "sum":
            kept = (*map(small.get, data[:-1]), data[-1] and None)
            numbers += [c for c, known in zip(data, kept, strict=True) if known is None]
        elif kind in LEAVES:
            table = program.table_of[data[0]] if kind == "column" else None
            kept = (
                ()
                if table is None
                else (LISTED if program.tables[table][::2] == (1, 0) else table,)
            )
            numbers += data
        local, degree = tuple(places[x] for x in operands), form.degrees[number]
        if kind != "multiply" or number in read or len(ends[number]) > 1 or local[0] == local[1]:
            places[number] = len(parts)
            parts.append(Part(kind, local, kept, form.in_extension[number], degree))
            local = (places[number],)
        for output in ends.get(number, ()):
            parts.append(Part("output", local, (output.first,), output.in_extension, degree))
            numbers.append(output.target)
    return tuple(parts), numbers


def _as_loops(form: Form, units: Sequence[Sequence[Output]], most_parts: int | None) -> list[Loop]:
    """Nothing, if the units repeat so much that they have more than `most_parts` nodes."""
    shapes: dict[tuple[Part, ...], list[list[int]]] = {}
    total = 0
    for unit in units:
        parts, numbers = shape_of(form, unit)
        shapes.setdefault(parts, []).append(numbers)
        total += len(parts)
        if most_parts and total > most_parts + 1000:
            return []
    return [*itertools.starmap(Loop, shapes.items())]
