"""The sumcheck verifier, and the search for a row that breaks a constraint."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise.reference import equal
from jaxfield.arrays.reductions.reference import sum
from jaxfield.challenger.reference import Sponge
from jaxfield.fields.conversions import is_reduced
from jaxfield.fields.elements import Elements, concatenate
from jaxfield.mle import reference as mle
from jaxfield.poly import reference as poly
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.programs.kernels import evaluate, has_kernel, is_light, platforms_for
from jaxfield.programs.program import Program
from jaxfield.runtime.operation import composite
from jaxfield.sumcheck.reference import Proof, Tables, as_columns, draw_challenge, num_variables


@composite(
    fits=is_compiled, faster_on=lambda *_, program, params: platforms_for((), program=program)
)
def verify(
    claim: Elements,
    proof: Proof,
    captured: Tables,
    eq_point: Elements | None,
    sponge: Sponge,
    *,
    program: Program,
    params: Parameters,
    kernels: bool,
) -> tuple[Sponge, jax.Array]:
    polynomials, point, evaluations = proof
    challenges = point
    if point.size:
        sponge, challenges = lax.scan(
            lambda s, g: draw_challenge(s, g, params=params, kernels=kernels), sponge, polynomials
        )
    row = as_columns([x[..., None] for x in evaluations])
    # One row of a few operations is not worth a kernel's compilation.
    last = evaluate.using(kernels and not is_light(program))(
        row, captured, program=program.on(row)
    )[0][0]
    last = last if eq_point is None else last * mle.eq(eq_point, point)
    # Each round's g(0) + g(1) is the value of the round before it at its challenge.
    promised = concatenate(
        [claim.astype(program.field)[None], poly.evaluate(polynomials, challenges)]
    )
    shown = concatenate(
        [polynomials[:, 0] + sum(polynomials, axes=(1,)), last.astype(program.field)]
    )
    reduced = jnp.stack([is_reduced(x).all() for x in (polynomials, *evaluations)]).all()
    return sponge, equal(promised, shown).all() & equal(challenges[::-1], point).all() & reduced


def _search_is_faster_on(tables: Tables, _: Tables, *, program: Program) -> list[str]:
    """XLA fuses a few operations with the test for zero, and so writes only a boolean a row."""
    return [] if is_light(program) else platforms_for(tables, program=program)


@composite(fits=has_kernel, faster_on=_search_is_faster_on, any_field=True)
def first_violation(
    tables: Tables, captured: Tables, *, program: Program, kernels: bool
) -> jax.Array:
    columns, length = as_columns(tables), tables[0].shape[-1]
    violated = ~equal(evaluate.using(kernels)(columns, captured, program=program)[0][0], 0)
    # At some lengths LLVM takes exponential time over a search that has the products fused into it.
    violated = lax.optimization_barrier(violated)
    if length < 1 << num_variables(tables):
        zeros = [Elements.full(x.field, 0, (x.shape[0], 1)) for x in columns]
        violated = jnp.append(
            violated, ~equal(evaluate.using(kernels)(zeros, captured, program=program)[0][0], 0)
        )
    rows = jnp.where(violated, lax.iota(np.uint32, violated.size), np.uint32(2**32 - 1))
    return rows.min().astype(np.int32)
