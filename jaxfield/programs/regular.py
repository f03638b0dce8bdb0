"""Picks the terms of a sumcheck that get code of their own: short shapes that repeat often."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence

from jaxfield.programs.loops import UNWEIGHTED, Loop, Output, shape_of
from jaxfield.programs.sums import Form, Node

_MOST_NODES, _MOST_CODE, _LEAST_SHARE = 32, 320, 0.01
_MOST_FACTORED = 6


def split(form: Form, outputs: Sequence[Output]) -> tuple[list[Output], list[Output]]:
    """The regular terms, and the others."""
    ways = [_pick(form, x) for x in ({x: [x] for x in outputs}, _factored(form, outputs))]
    return min(ways, key=lambda way: way[0])[1:]


def _pick(form: Form, terms: dict[Output, list[Output]]) -> tuple[int, list[Output], list[Output]]:
    """Each term comes with those that it stands for. Gives about the work first."""
    sizes: dict[int, int] = {}
    for number in form.in_order(x.node for x in terms):
        below = sum(sizes[x] for x in form.nodes[number].operands)
        sizes[number] = min(1 + below, _MOST_NODES + 1)
    shapes: dict[tuple, list[Output]] = {}
    for term in terms:
        if sizes[term.node] <= _MOST_NODES:
            shapes.setdefault(shape_of(form, [term])[0], []).append(term)
    costs = {parts: Loop(parts, []).cost for parts in shapes}
    least = _LEAST_SHARE * sum(costs[parts] * len(group) for parts, group in shapes.items())
    regular: list[Output] = []
    room, fits_whole = _MOST_CODE, sum(costs.values()) <= _MOST_CODE
    for parts, group in sorted(shapes.items(), key=lambda item: -len(item[1])):
        if fits_whole or (
            costs[parts] <= room and len(group) >= 16 and costs[parts] * len(group) >= least
        ):
            room -= costs[parts]
            regular += group
    others = [x for term in terms.keys() - set(regular) for x in terms[term]]
    return len(regular) + 2 * len(others), regular, sorted(others)


def _factored(form: Form, outputs: Sequence[Output]) -> dict[Output, list[Output]]:
    """Terms with a common factor x become x * (w1 * y1 + w2 * y2 + ... + v), for fewer products."""

    def factors(output: Output) -> tuple[int, ...]:
        kind, operands, _ = form.nodes[output.node]
        return operands if kind == "multiply" and all(form.degrees[x] for x in operands) else ()

    scalars: dict[int, int] = {}

    def weight(output: Output) -> int:
        if output.target not in scalars:
            node = Node("scalar", (), (output.target,))
            scalars[output.target] = form.append(node, output.in_extension, 0)
        return scalars[output.target]

    alone = {x.node: x for x in outputs if not factors(x)}
    counts = collections.Counter(x for output in outputs for x in set(factors(output)))
    groups: dict[tuple, list[tuple[Output, int]]] = {}
    for output in filter(factors, outputs):
        y, x = sorted(factors(output), key=lambda x: (form.degrees[x], counts[x], x in alone))
        key = x, output.in_extension, form.type_of(y), form.nodes[y].kind, output.node * (x == y)
        groups.setdefault(key, []).append((output, y))
    terms: dict[Output, list[Output]] = {}
    for (x, *_), group in sorted(groups.items(), key=lambda item: not item[0][-1]):
        for batch in itertools.batched(group, _MOST_FACTORED):
            own = [alone.pop(x)] if x in alone else []
            if len(batch) + len(own) > 1:
                pairs = tuple(z for output, y in batch for z in (y, weight(output)))
                inner = {form.add("dot", pairs): 1} | {weight(output): 1 for output in own}
                term = Output(form.add("multiply", (x, form.sum(inner))), 0, False, UNWEIGHTED)
                terms[term] = [output for output, _ in batch] + own
    used = set(itertools.chain(*terms.values()))
    return terms | {x: [x] for x in outputs if x not in used}
