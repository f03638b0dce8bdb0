"""Takes the long linear forms out of a sumcheck, as columns of their own.

Binding commutes with a linear map, so such a form is worked out once, on the given tables, and not
in every round. All terms that are linear become one more column.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxfield.programs import sums, weights
from jaxfield.programs.graph import Graph
from jaxfield.programs.program import Program, Table
from jaxfield.programs.sums import ONE, Form
from jaxfield.programs.weights import Weight

_LONG_FORM, _LEAST_SAVING = 12, 100  # operands that it reads


class Projection(NamedTuple):
    """The results of `forms` and of `linear` are the tables of `rest`.

    Those two take the values of `weights` after the captured scalars.
    """

    forms: Program
    linear: Program
    rest: Program
    weights: list[Weight]


def _copied(
    form: Form, graph: Graph, roots: Sequence[int], given: Callable[[int], int | None]
) -> list[int]:
    """The roots as steps. `given` has the step of each column, and perhaps of other nodes."""
    steps = {ONE: graph.constant(1)}
    for number in form.in_order(roots, lambda x: given(x) is not None):
        (kind, operands, data), step = form.nodes[number], given(number)
        if step is None and kind == "scalar":
            step = graph.leaf(kind, data[0])
        elif step is None:
            pairs = [
                (steps[a], steps[b]) for a, b in zip(operands[::2], operands[1::2], strict=False)
            ]
            if kind == "sum":
                pairs = [(steps[x], graph.constant(c)) for x, c in form.entries(number)]
            step = _dot(graph, pairs)
        steps[number] = step
    return [steps[root] for root in roots]


def _dot(graph: Graph, pairs: Sequence[tuple[int, int]]) -> int:
    return functools.reduce(graph.add, (graph.multiply(*pair) for pair in pairs), graph.constant(0))


def _long_forms(form: Form, roots: Sequence[int]) -> set[int]:
    sizes: dict[int, int] = {}
    found = set()
    for number in form.in_order(roots):
        operands = form.nodes[number].operands
        sizes[number] = min(sum(1 + sizes[x] for x in operands), _LONG_FORM)
        joins_several = sum(form.degrees[x] for x in operands) > 1
        if form.degrees[number] == 1 and sizes[number] == _LONG_FORM and joins_several:
            found.add(number)
    return found


@functools.lru_cache(maxsize=32)
def project(program: Program) -> Projection | None:
    """Nothing, if the passes over the tables would cost more than they save."""
    form, [root] = sums.as_sums(program)
    terms = weights.by_product(form, root)
    is_linear = [form.nodes[term.node].kind == "column" for term in terms]
    roots = [term.node for term, flag in zip(terms, is_linear, strict=True) if not flag]
    long = _long_forms(form, roots)
    reached = form.in_order(roots, long.__contains__)
    forms = [x for x in reached if x in long or form.nodes[x].kind == "column"]
    saving = sum(len(form.nodes[x].operands) for x in form.in_order(forms))
    if saving < max(_LEAST_SAVING, len(program.table_of)):
        return None
    kinds = ([x for x in forms if form.in_extension[x] == flag] for flag in (False, True))
    groups = [*filter(None, kinds)]
    forms = [x for group in groups for x in group]

    def column(graph: Graph, x: int) -> int | None:
        kind, _, data = form.nodes[x]
        return graph.leaf(kind, data[0]) if kind == "column" else None

    def at_zero(graph: Graph) -> list[int]:
        """A table's missing rows are zero, so its columns must leave out the constant parts."""
        zero = graph.constant(0)
        return _copied(
            form, graph, forms, lambda x: zero if form.nodes[x].kind == "column" else None
        )

    def weighted(graph: Graph, steps: Sequence[int], flag: bool) -> int:
        places = (len(program.scalars) + k for k, x in enumerate(is_linear) if x == flag)
        return _dot(
            graph, [(x, graph.leaf("scalar", k)) for x, k in zip(steps, places, strict=True)]
        )

    graph = Graph(form.p)
    whole = _copied(form, graph, forms, functools.partial(column, graph))
    varying = dict(zip(forms, map(graph.subtract, whole, at_zero(graph)), strict=True))
    first = program.with_results(graph, [[varying[x] for x in group] for group in groups])

    scalars = program.scalars + (program.field.degree > 1,) * len(terms)
    extended = dataclasses.replace(program, scalars=scalars)
    columns = [term.node for term, flag in zip(terms, is_linear, strict=True) if flag]
    steps = _copied(form, graph, columns, functools.partial(column, graph))
    linear = extended.with_results(graph, [[weighted(graph, steps, True)]])

    graph = Graph(form.p)
    leaves = [graph.leaf("column", k) for k in range(len(forms) + 1)]
    given = dict(zip(forms, map(graph.add, leaves, at_zero(graph)), strict=True))
    total = graph.add(leaves[-1], weighted(graph, _copied(form, graph, roots, given.get), False))
    results = [
        (x, field)
        for y in (first, linear)
        for x, field in zip(y.results, y.result_fields, strict=True)
    ]
    tables = tuple(Table(len(x), field.degree > 1) for x, field in results)
    rest = dataclasses.replace(extended, tables=tables).with_results(graph, [[total]])
    return Projection(first, linear, rest, [term.weight for term in terms])
