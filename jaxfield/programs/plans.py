"""Chooses how a program runs."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from jaxfield.fields.elements import Elements, concatenate
from jaxfield.programs import cuda_source, loops, sums, weights
from jaxfield.programs.loops import Loop, Output
from jaxfield.programs.program import Program
from jaxfield.programs.sums import Form
from jaxfield.programs.weights import Term, Weight

_FEWEST_TERMS = 4  # that are worth their weights


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """With `is_weighted`, the program's one result is the sum of its outputs times their scalars.

    A kernel's scalars are the captured ones, a 1, the `constants`, the `weights` and a 0.
    """

    form: Form
    outputs: list[Output]
    is_weighted: bool
    constants: Sequence[int] = ()  # of a small program
    weights: Sequence[Weight] = ()

    @functools.cached_property
    def loops(self) -> list[Loop]:
        return loops.find_loops(self.form, self.outputs, joins_columns=True)

    @property
    def zero(self) -> int:
        return len(self.form.program.scalars) + 1 + len(self.constants) + len(self.weights)

    def packed_scalars(self, captured: Sequence[Elements]) -> jax.Array:
        """Each in whole 16-byte pieces."""
        field, row = self.form.program.field, self.form.program.scalar_row(captured)
        parts = [row, Elements.constant(field, self.constants)]
        parts += [weights.values_of(self.weights, row)] if self.weights else []
        words = jnp.stack(concatenate(parts).planes, axis=-1)
        return jnp.pad(words, ((0, 1), (0, -field.words % 4)))


def _weighted(form: Form, terms: Sequence[Term]) -> Plan:
    scalars = [*form.program.scalars, False]
    computed: dict[tuple, int] = {(((), 1),): len(scalars) - 1}
    outputs = []
    for node, weight in terms:
        target = weights.plain_scalar(weight)
        if target is None:
            target = computed.setdefault(tuple(weight.items()), len(scalars) - 1 + len(computed))
        outputs.append(Output(node, target, any(scalars[s] for m in weight for s, _ in m)))
    return Plan(form, outputs, True, weights=[*map(dict, computed)][1:])


@functools.lru_cache(maxsize=32)
def plan_rows(program: Program) -> Plan:
    """For a program's results at each row."""
    form, roots = sums.as_sums(program)
    pairs = zip(program.results, program.result_fields, strict=True)
    outputs: list[Output] = []
    for steps, field in pairs:
        first = len(outputs) if len(steps) > 1 else loops.LISTED
        targets = range(len(outputs), len(outputs) + len(steps))
        outputs += [Output(roots[k], k, field.degree > 1, first) for k in targets]
    stored = Plan(form, outputs, False)
    if cuda_source.fits_one_thread(program):
        return dataclasses.replace(stored, constants=cuda_source.constants_of(program))
    if len(roots) > 1:
        return stored
    ways = [split(form, roots[0]) for split in (weights.by_constraint, weights.by_product)]
    plans = [_weighted(form, terms) for terms in ways if len(terms) >= _FEWEST_TERMS]
    return min(plans, key=lambda plan: loops.score(plan.loops), default=stored)


@functools.lru_cache(maxsize=32)
def plan_sum(program: Program, is_small: bool) -> Plan:
    """For a sumcheck. Its scalars do not depend on the tables' fields, which binding changes.

    Short terms let a round read each pair once for all its points.
    """
    form, [root] = sums.as_sums(program)
    if is_small:
        plan = _weighted(form, [Term(root, {(): 1})])
        return dataclasses.replace(plan, constants=cuda_source.constants_of(program))
    return _weighted(form, weights.by_product(form, root))
