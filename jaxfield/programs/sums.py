"""The form that the kernels are made from: a program with its linear parts as whole sums.

It hides how a sum was written, and lets a kernel reduce once for many products.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxfield.programs.program import Program

LONGEST_SUM = 64
ONE = -1  # stands for the constant 1 in a combination

type Combination = dict[int, int]  # a coefficient for each node


class Node(NamedTuple):
    """The kinds of `Step` that are no linear operation, and two more.

    A "sum" has a coefficient for each operand as its `data`, and last a constant. A "dot" adds up
    the products of its operands in pairs. lists.py adds two kinds of leaf. A leaf's data is
    its index, and that of "bits" its `b`.
    """

    kind: str
    operands: tuple[int, ...]
    data: tuple[int, ...] = ()


class Form:
    """Nodes by number, each after its operands. Passes add nodes, and change none."""

    def __init__(self, program: Program) -> None:
        self.program, self.p = program, program.field.modulus
        self.nodes: list[Node] = []
        self.in_extension: list[bool] = []
        self.degrees: list[int] = []  # 0 for a value that is the same in every row
        self._numbers: dict[tuple, int] = {}

    def add(self, kind: str, operands: tuple[int, ...], data: tuple[int, ...] = ()) -> int:
        key = kind, tuple(sorted(operands)) if kind == "multiply" else operands, data
        if key in self._numbers:
            return self._numbers[key]
        degrees = [self.degrees[x] for x in operands]
        in_extension = any(self.in_extension[x] for x in operands) and kind != "is_zero"
        if kind == "column":
            program = self.program
            degrees, in_extension = [1], program.tables[program.table_of[data[0]]].in_extension
        elif kind == "scalar":
            in_extension = self.program.scalars[data[0]]
        elif kind in ("multiply", "dot"):
            degrees = [min(a + b, 255) for a, b in zip(degrees[::2], degrees[1::2], strict=True)]
        node = Node(kind, operands, data)
        return self._numbers.setdefault(
            key, self.append(node, in_extension, max(degrees, default=0))
        )

    def append(self, node: Node, in_extension: bool, degree: int) -> int:
        self.nodes.append(node)
        self.in_extension.append(in_extension)
        self.degrees.append(degree)
        return len(self.nodes) - 1

    def sum(self, combination: Combination) -> int:
        entries = {x: c for x, c in combination.items() if c and x != ONE}
        constant = combination.get(ONE, 0)
        if not constant and [*entries.values()] == [1]:
            return next(iter(entries))
        return self.add("sum", tuple(entries), (*entries.values(), constant))

    def entries(self, number: int) -> Iterator[tuple[int, int]]:
        """Of a sum: each node with its coefficient."""
        _, operands, data = self.nodes[number]
        return ((x, c) for x, c in zip((*operands, ONE), data, strict=True) if c)

    def type_of(self, number: int) -> tuple[bool, int]:
        return self.in_extension[number], self.degrees[number]

    def in_order(
        self, roots: Iterable[int], is_leaf: Callable[[int], bool] | None = None
    ) -> list[int]:
        """These nodes and those below them, each after its operands and as late as it can be."""
        order: dict[int, None] = {}
        pending = [(root, False) for root in roots][::-1]
        while pending:
            number, is_ready = pending.pop()
            if is_ready or (is_leaf and is_leaf(number)):
                order[number] = None
            elif number not in order:
                pending.append((number, True))
                pending += [(x, False) for x in self.nodes[number].operands[::-1] if x not in order]
        return [*order]

    def uses(self, roots: Sequence[int]) -> collections.Counter[int]:
        below = (x for number in self.in_order(roots) for x in self.nodes[number].operands)
        return collections.Counter([*below, *roots])


def as_sums(program: Program) -> tuple[Form, list[int]]:
    """Also the node of each output. A linear step that only one other reads merges into it."""
    form, p = Form(program), program.field.modulus
    values: list[Combination] = []
    doubled = {a for kind, a, b in program.steps if kind == "add" and a == b}

    def factor(step: int) -> tuple[int, int]:
        """As a coefficient times one node, or times ONE."""
        entries = [(x, c) for x, c in values[step].items() if c]
        return (form.sum(values[step]), 1) if len(entries) > 1 else (*entries, (ONE, 0))[0]

    def scaled(value: Combination, c: int) -> Combination:
        return {x: d * c % p for x, d in value.items()}

    for number, (kind, a, b) in enumerate(program.steps):
        value: Combination
        if kind == "constant":
            value = {ONE: a}
        elif kind in ("column", "scalar"):
            value = {form.add(kind, (), (a,)): 1}
        elif kind in ("add", "subtract"):
            value = values[a] if program.uses[a] == 1 else dict(values[a])
            for x, c in [*values[b].items()]:
                value[x] = (value.get(x, 0) + (c if kind == "add" else -c)) % p
        elif kind == "multiply" and {ONE} in (values[a].keys(), values[b].keys()):
            a, b = (a, b) if values[b].keys() == {ONE} else (b, a)
            value = scaled(values[a], values[b][ONE])
        elif kind == "multiply":
            (x, c), (y, d) = factor(a), factor(b)
            product = max(x, y) if ONE in (x, y) else form.add(kind, (x, y))
            value = {product: c * d % p}
        else:
            operands = tuple(form.sum(values[x]) for x in program.steps[number].operands)
            value = {form.add(kind, operands, (b,) if kind == "bits" else ()): 1}
        is_shared = program.uses[number] - (number in doubled) > 1
        if len(value) >= LONGEST_SUM or (is_shared and len(value) > 1):
            value = {form.sum(value): 1}
        values.append(value)
    return _with_dots(form, [form.sum(values[step]) for step in program.outputs])


def _with_dots(old: Form, roots: list[int]) -> tuple[Form, list[int]]:
    """Products that only one sum reads, with one coefficient, become a dot product.

    Those with a scalar stay apart, as they may be weights.
    """
    form, uses, new = Form(old.program), old.uses(roots), {ONE: ONE}
    for number in old.in_order(roots):
        kind, operands, data = old.nodes[number]
        if kind != "sum":
            new[number] = form.add(kind, tuple(new[x] for x in operands), data)
            continue
        groups: dict[tuple, list[int]] = {}
        for x, c in old.entries(number):
            factors = old.nodes[x].operands if x != ONE and old.nodes[x].kind == "multiply" else ()
            joins = factors and uses[x] == 1 and all(old.degrees[y] for y in factors)
            groups.setdefault((c, *map(old.type_of, factors)) if joins else (c, x), []).append(x)
        combination: Combination = {}
        for (c, *_), group in groups.items():
            pairs = tuple(new[y] for x in group[len(group) < 2 :] for y in old.nodes[x].operands)
            x = form.add("dot", pairs) if pairs else new[group[0]]
            combination[x] = (combination.get(x, 0) + c) % form.p
        new[number] = form.sum(combination)
    return form, [new[root] for root in roots]
