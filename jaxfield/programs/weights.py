"""A folded constraint set as a sum of weight * term, where a weight is the same in every row.

The weights are worked out once for a call. The terms are then independent, so they can run as loops
and side by side, and their sum stays unreduced.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.elementwise.kernels import multiply, power
from jaxfield.arrays.reductions.kernels import vecdot
from jaxfield.fields.elements import Elements
from jaxfield.programs.sums import LONGEST_SUM, ONE, Combination, Form

type Monomial = tuple[tuple[int, int], ...]  # scalars and their exponents
type Weight = dict[Monomial, int]  # a coefficient for each

_MOST_FACTORS, _MOST_MONOMIALS = 3, 64


class Term(NamedTuple):
    node: int
    weight: Weight


def _times(monomial: Monomial, scalar: int) -> Monomial:
    exponents = dict(monomial)
    return tuple(sorted((exponents | {scalar: exponents.get(scalar, 0) + 1}).items()))


def _scalar_factor(
    form: Form, number: int, monomials: Sequence[Monomial]
) -> tuple[int, int] | None:
    """Of a product with a scalar that these monomials have room for: it, and the other factor."""
    kind, operands, _ = form.nodes[number]
    for x, other in (operands[::-1], operands) if kind == "multiply" else ():
        if form.nodes[x].kind == "scalar":
            [scalar] = form.nodes[x].data
            if all(len(_times(m, scalar)) <= _MOST_FACTORS for m in monomials):
                return scalar, other
    return None


def by_constraint(form: Form, root: int) -> list[Term]:
    """One term for each monomial, which is mostly one constraint as its author wrote it."""
    uses = form.uses([root])
    groups: dict[Monomial, Combination] = {}
    pending: list[tuple[int, int, Monomial]] = [(root, 1, ())]
    while pending:
        number, c, monomial = pending.pop()
        is_private = number != ONE and uses[number] == 1
        if is_private and form.nodes[number].kind == "sum":
            pending += [(x, c * d % form.p, monomial) for x, d in form.entries(number)][::-1]
        elif is_private and (factors := _scalar_factor(form, number, [monomial])):
            pending.append((factors[1], c, _times(monomial, factors[0])))
        else:
            group = groups.setdefault(monomial, {})
            group[number] = (group.get(number, 0) + c) % form.p
    terms = []
    for monomial, group in groups.items():
        entries = [*group.items()]
        size = len(entries) if len(entries) <= 2 * LONGEST_SUM else LONGEST_SUM // 4
        for first in range(0, len(entries), size):
            terms.append(Term(form.sum(dict(entries[first : first + size])), {monomial: 1}))
    return terms


def by_product(form: Form, root: int) -> list[Term]:
    """One term for each product or column. Sums that no product reads go into the weights."""
    p = form.p
    weights: dict[int, Weight] = {root: {(): 1}}
    terms: dict[int, Weight] = {}
    computed: set[int] = set()

    def pass_on(number: int, weight: Weight, c: int) -> None:
        total = weights.setdefault(number, {})
        for monomial, d in weight.items():
            total[monomial] = (total.get(monomial, 0) + c * d) % p

    for number in range(root, -1, -1):
        weight = {m: c for m, c in weights.pop(number, {}).items() if c}
        may_pass = weight and number not in computed and len(weight) <= _MOST_MONOMIALS
        if may_pass and form.nodes[number].kind == "sum":
            for x, c in form.entries(number):
                pass_on(x, weight, c)
        elif may_pass and (factors := _scalar_factor(form, number, [*weight])):
            pass_on(factors[1], {_times(m, factors[0]): c for m, c in weight.items()}, 1)
        elif weight or number in computed:
            computed.update(form.nodes[number].operands)
            terms |= {number: weight} if weight else {}
    merged = [*_with_factors_merged(form, terms)][::-1]
    merged += [Term(form.sum({ONE: 1}), weight) for weight in weights.values()]
    return [
        Term(node, dict([*weight.items()][first : first + _MOST_MONOMIALS]))
        for node, weight in merged
        for first in range(0, len(weight), _MOST_MONOMIALS)
    ] or [Term(form.sum({}), {(): 1})]


def _with_factors_merged(form: Form, terms: dict[int, Weight]) -> list[Term]:
    """c * w * (x * y) + w * x is w * x * (c * y + 1), as in a xor. That computes x only once."""
    merged, taken = [], set()
    for number, weight in terms.items():  # each before its operands
        if number in taken:
            continue
        term, (kind, operands, _) = Term(number, weight), form.nodes[number]
        for x, y in (operands, operands[::-1]) if kind == "multiply" else ():
            other = terms.get(x, {})
            if x not in taken and form.nodes[x].operands and other.keys() == weight.keys():
                ratios = {c * pow(other[m], -1, form.p) % form.p for m, c in weight.items()}
                if len(ratios) == 1:
                    term = Term(form.add(kind, (x, form.sum({y: ratios.pop(), ONE: 1}))), other)
                    taken.add(x)
                    break
        merged.append(term)
    return merged


def plain_scalar(weight: Weight) -> int | None:
    """The scalar that the weight equals, if any."""
    match [*weight.items()]:
        case [(((scalar, 1),), 1)]:
            return scalar
    return None


def values_of(weights: Sequence[Weight], scalars: Elements) -> Elements:
    """`scalars` ends with a 1."""
    monomials = {m: i for i, m in enumerate({m: None for weight in weights for m in weight})}
    factors = max(map(len, monomials)) or 1
    table = np.array([[*m, *[(-1, 1)] * (factors - len(m))] for m in monomials])
    values = scalars[table[..., 0]]
    if (bits := int(table[..., 1].max()).bit_length()) > 1:
        values = power.using(True)(values, (jnp.asarray(table[..., 1], np.uint32),), bits=bits)
    products = values[:, 0]
    for k in range(1, factors):
        products = multiply.using(True)(products, values[:, k])
    places = np.zeros((len(weights), max(map(len, weights))), np.int32)
    coefficients = np.zeros(places.shape, object)
    for i, weight in enumerate(weights):
        places[i, : len(weight)] = [monomials[m] for m in weight]
        coefficients[i, : len(weight)] = [*weight.values()]
    return vecdot.using(True)(
        products[places], Elements.constant(scalars.field.base, coefficients.tolist())
    )
