"""A plan as instructions for the CPU. ffi/kernels/programs/cpu.cc has their formats.

A slot holds one prime-field coefficient for a block of rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxfield.fields.primes import arithmetic_modulo
from jaxfield.programs.loops import Output
from jaxfield.programs.plans import Plan
from jaxfield.programs.slots import Slots
from jaxfield.runtime import modules

_TERMS_AT_ONCE = 16
_COLUMNS_AHEAD = 8  # that are prefetched


def _opcode(name: str) -> int:
    return modules.limit(f"opcode_{name}")


_END, _COLUMN, _SCALAR, _SUM, _MULTIPLY, _PRODUCT, _WEIGH, _OUTPUT = map(
    _opcode, ["end", "column", "scalar", "sum", "multiply", "product", "weigh", "output"]
)


class _Assembler:
    def __init__(self, plan: Plan, once_bound: bool) -> None:
        self.plan, self.form, self.once_bound = plan, plan.form, once_bound
        self.field = plan.form.program.field
        self.encode = arithmetic_modulo(self.field.modulus).encode
        self.code: list[int] = []
        self.items = self._schedule()
        self.places = {x: place for place, x in enumerate(self.items) if isinstance(x, int)}
        reads = [
            self.form.nodes[x].operands if isinstance(x, int) else [y.node for y in x]
            for x in self.items
        ]
        self.slots = Slots([[self.places[x] for x in used] for used in reads])
        self.total = self.slots.take(-1, self.field.degree)

    def _schedule(self) -> list[int | list[Output]]:
        """Nodes, and between them the outputs that are ready, a few at a time."""
        ends: dict[int, list[Output]] = {}
        for output in self.plan.outputs:
            ends.setdefault(output.node, []).append(output)
        items: list[int | list[Output]] = []
        waiting: dict[int, list[Output]] = {}
        for number in self.form.in_order(ends):
            items.append(number)
            batch = waiting.setdefault(self.degree(number), [])
            batch += ends.get(number, ())
            if len(batch) >= _TERMS_AT_ONCE:
                items.append(waiting.pop(self.degree(number)))
        return [*items, *filter(None, waiting.values())]

    def degree(self, number: int) -> int:
        is_bound = self.once_bound and self.form.degrees[number]
        return self.field.degree if self.form.in_extension[number] or is_bound else 1

    def slot(self, number: int) -> int:
        return self.slots[self.places[number]]

    def sum(
        self,
        result: int,
        constant: int = 0,
        entries: Sequence[tuple[int, int]] = (),
        products: Sequence[int] = (),
    ) -> None:
        """`entries` are slots with their coefficients, and `products` slots in pairs."""
        p = self.field.modulus
        added = [x for x, c in entries if c <= 2 for _ in range(c)]
        taken = [x for x, c in entries if c > 2 and p - c <= 2 for _ in range(p - c)]
        scaled = [(x, *self.encode(c)) for x, c in entries if 2 < c < p - 2]
        self.code += [_SUM, result, len(added), len(taken), len(scaled), len(products) // 2]
        self.code += [*self.encode(constant), *added, *taken]
        self.code += [word for entry in scaled for word in entry] + [*products]

    def products(self, result: int, operands: Sequence[int]) -> None:
        pairs = [
            sorted(pair, key=self.degree)
            for pair in zip(operands[::2], operands[1::2], strict=True)
        ]
        slots = [self.slot(x) for pair in pairs for x in pair]
        if self.degree(pairs[0][0]) > 1:
            self.code += [_PRODUCT, result, len(pairs), *slots]
            return
        for k in range(self.degree(pairs[0][1])):
            shifted = [slot + k * (i % 2) for i, slot in enumerate(slots)]
            if len(pairs) == 1:
                self.code += [_MULTIPLY, result + k, *shifted]
            else:
                self.sum(result + k, products=shifted)

    def node(self, number: int, result: int, coming_column: int) -> None:
        (kind, operands, data), degree = self.form.nodes[number], self.degree(number)
        if kind == "column":
            self.code += [_COLUMN, result, degree, data[0], coming_column]
        elif kind == "scalar":
            self.code += [_SCALAR, result, degree, data[0]]
        elif kind == "sum":
            entries = [
                (self.slot(x), c, self.degree(x)) for x, c in zip(operands, data, strict=False)
            ]
            for k in range(degree):
                reaching = [(slot + k, c) for slot, c, reach in entries if k < reach]
                self.sum(result + k, 0 if k else data[-1], reaching)
        elif kind in ("multiply", "dot"):
            self.products(result, operands)
        else:
            detail = data[0] if data else self.slot(operands[-1])
            first = operands[0]
            self.code += [_opcode(kind), result, self.degree(first), self.slot(first), detail]

    def outputs(self, batch: Sequence[Output]) -> None:
        degree = self.degree(batch[0].node)
        if self.plan.is_weighted:
            self.code += [_WEIGH, self.total, degree, len(batch)]
            self.code += [n for output in batch for n in (self.slot(output.node), output.target)]
            return
        for node, target, in_extension, _ in batch:
            self.code += [_OUTPUT, self.slot(node), degree, target, self.field.degree**in_extension]

    def run(self) -> None:
        nodes = self.form.nodes
        columns = [nodes[x].data[0] for x in self.places if nodes[x].kind == "column"]
        coming = iter([*columns[_COLUMNS_AHEAD:], *columns[-1:] * _COLUMNS_AHEAD])
        for k in range(self.field.degree * self.plan.is_weighted):
            self.sum(self.total + k)
        for place, item in enumerate(self.items):
            if isinstance(item, int):
                column = next(coming) if nodes[item].kind == "column" else 0
                self.node(item, self.slots.take(place, self.degree(item)), column)
            else:
                self.outputs(item)
            self.slots.release_operands(place)
        if self.plan.is_weighted:
            degree = (
                self.field.degree if self.once_bound else self.form.program.result_fields[0].degree
            )
            self.code += [_OUTPUT, self.total, degree, 0, degree]
        self.code.append(_END)


def assemble(plan: Plan, *, once_bound: bool = False) -> np.ndarray:
    """The number of slots, and then the instructions. Once bound, columns are in the extension."""
    assembler = _Assembler(plan, once_bound)
    assembler.run()
    return np.array([assembler.slots.count, *assembler.code], np.uint32)
