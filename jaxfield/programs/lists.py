"""Rewrites a sumcheck's irregular terms over two kinds of leaf, which leaves only a few shapes.

Code in the extension is long, so a shape for each kind of constraint would take minutes to compile.
A "linear" leaf is a list of columns with coefficients, and a "quadratic" one a list of products of
linear ones. Their data is a place in `words`, whose format is in ffi/kernels/sumcheck/pairs.cuh.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Sequence

from jaxfield.fields.primes import arithmetic_modulo
from jaxfield.programs.loops import Output
from jaxfield.programs.sums import ONE, Combination, Form, Node

_LONGEST_LIST, _MOST_PRODUCTS = 256, 64
_PRODUCTS_IN_A_TERM = 7  # the longest term bounds a short round's time

type Products = list[tuple[Combination, Combination]]


class Lists:
    """A `Combination` here is of column nodes."""

    def __init__(self, form: Form, outputs: Sequence[Output]) -> None:
        self.form, self.words = form, list[int]()
        self.costs: dict[int, int] = {}  # of the list at each place
        self._encode = arithmetic_modulo(form.p).encode
        self._places: dict[tuple, int] = {}
        self._leaves: dict[int, int] = {}
        self._linear: dict[int, Combination] = {}
        self._quadratic: dict[int, tuple[Products, Combination]] = {}
        self._new: dict[int, int] = {}
        outputs = [part for x in outputs for part in _apart(form, x)]
        order = form.in_order(x.node for x in outputs)
        for number in order:
            self._flatten(number)
        for number in order:
            if not self._is_flat(number):
                self._new[number] = self._rebuilt(number)
        self.outputs = [x._replace(node=y) for x in outputs for y in self._terms(x.node)]

    def _combined(self, parts: Iterable[tuple[Combination, int]]) -> Combination:
        total: Combination = {}
        for part, c in parts:
            for x, d in part.items():
                total[x] = (total.get(x, 0) + c * d) % self.form.p
        return total

    def _sum(self, entries: Iterable[tuple[int, int]]) -> tuple[Products, Combination]:
        """Of linear and quadratic nodes."""
        products: Products = []
        rest = []
        for x, c in entries:
            own, linear = self._quadratic.get(x) or ([], self._linear.get(x, {ONE: 1}))
            products += [(self._combined([(a, c)]), b) for a, b in own]
            rest.append((linear, c))
        return products, self._combined(rest)

    def _is_flat(self, number: int) -> bool:
        return number == ONE or number in self._linear or number in self._quadratic

    def _flatten(self, number: int) -> None:
        kind, operands, _ = self.form.nodes[number]
        if kind == "column":
            self._linear[number] = {number: 1}
        elif not self.form.degrees[number] or not all(map(self._is_flat, operands)):
            return
        elif kind == "sum":
            products, linear = self._sum(self.form.entries(number))
            if len(linear) <= _LONGEST_LIST and not products:
                self._linear[number] = linear
            elif len(linear) <= _LONGEST_LIST and len(products) <= _MOST_PRODUCTS:
                self._quadratic[number] = products, linear
        elif all(x in self._linear for x in operands):
            factors = [self._linear[x] for x in operands]
            self._quadratic[number] = [*zip(factors[::2], factors[1::2], strict=True)], {}

    def _rebuilt(self, number: int) -> int:
        """A node that is no list, over lists."""
        kind, operands, data = self.form.nodes[number]
        if kind != "sum":
            # x * x * x reads its list once.
            is_cube = kind == "multiply" and any(
                set(self.form.nodes[x].operands) == {y} for x, y in (operands, operands[::-1])
            )
            new = tuple(map(self._factored if is_cube else self._node, operands))
            return self.form.add(kind, new, data) if kind != "dot" else self._dot(new)
        entries = [*self.form.entries(number)]
        combination = collections.Counter[int]()
        flat = [(x, c) for x, c in entries if self._is_flat(x)]
        if any(x != ONE for x, _ in flat):
            combination[self._leaf(*self._sum(flat))] += 1
            entries = [(x, c) for x, c in entries if not self._is_flat(x)]
        for x, c in entries:
            combination[x if x == ONE else self._node(x)] += c
        return self.form.sum({x: c % self.form.p for x, c in combination.items()})

    def _dot(self, operands: tuple[int, ...]) -> int:
        """Its sides need one type each, which terms that cancel in a list can change."""
        pairs = [*zip(operands[::2], operands[1::2], strict=True)]
        if len({tuple(map(self.form.type_of, pair)) for pair in pairs}) == 1:
            return self.form.add("dot", operands)
        counts = collections.Counter(self.form.add("multiply", pair) for pair in pairs)
        return self.form.sum(counts)

    def _terms(self, number: int) -> list[int]:
        """Nodes that add up to this one, with a long quadratic list cut into short ones."""
        kind, operands, _ = self.form.nodes[number]
        factors = [*operands] if kind == "multiply" else [number]
        *others, longest = sorted(factors, key=lambda x: len(self._quadratic.get(x, [()])[0]))
        products, linear = self._quadratic.get(longest, ([], {}))
        if len(products) <= _PRODUCTS_IN_A_TERM:
            return [self._factored(number)]
        parts = enumerate(itertools.batched(products, _PRODUCTS_IN_A_TERM))
        leaves = [self._leaf([*part], {} if k else linear) for k, part in parts]
        return [self.form.add(kind, (self._node(*others), x)) if others else x for x in leaves]

    def _factored(self, number: int) -> int:
        """With a product of two linear lists left as that."""
        kind, operands, _ = self.form.nodes[number]
        if kind == "multiply" and number in self._quadratic:
            return self.form.add(kind, tuple(map(self._node, operands)))
        return self._node(number)

    def _node(self, number: int) -> int:
        if number not in self._new:
            self._new[number] = self._leaf(*self._sum([(number, 1)]))
        return self._new[number]

    def _leaf(self, products: Products, linear: Combination) -> int:
        place, lists = self._list(linear), [linear, *(x for pair in products for x in pair)]
        if products:
            pairs = [(self._list(a), self._list(b)) for a, b in products]
            cost = self.costs[place] + sum(self.costs[a] + self.costs[b] + 12 for a, b in pairs)
            place = self._place([(len(pairs), place), *pairs], cost, "quadratic")
        if place not in self._leaves:
            in_extension = any(self.form.in_extension[x] for y in lists for x in y if x != ONE)
            node = Node("quadratic" if products else "linear", (), (place,))
            self._leaves[place] = self.form.append(node, in_extension, 1 + bool(products))
        return self._leaves[place]

    def _list(self, linear: Combination) -> int:
        constant = self._encode(linear.get(ONE, 0))
        entries = sorted(
            (self.form.nodes[x].data[0], c) for x, c in linear.items() if x != ONE and c
        )
        if [c for _, c in entries] == [1]:
            return self._place([(2**31 | entries[0][0], *constant)], 3, "linear")
        entries += [(column, 0) for column, _ in entries[: len(entries) % 2]]
        pieces = [(column, *self._encode(c)) for column, c in entries]
        return self._place([(len(entries), *constant), *pieces], 6 + 2 * len(entries), "linear")

    def _place(self, pieces: Sequence[tuple[int, ...]], cost: int, kind: str) -> int:
        place = self._places.setdefault((kind, *pieces), len(self.words))
        if place == len(self.words):
            self.words += [word for piece in pieces for word in (*piece, 0, 0, 0)[:4]]
            self.costs[place] = cost
        return place


def _apart(form: Form, output: Output) -> list[Output]:
    """A dot product that is no list has a shape for each length, and its products have one."""
    kind, operands, _ = form.nodes[output.node]
    if kind != "dot" or form.degrees[output.node] <= 2:
        return [output]
    pairs = itertools.batched(operands, 2)
    return [output._replace(node=form.add("multiply", pair)) for pair in pairs]
