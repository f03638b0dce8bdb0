"""The verifier. Its shapes come from the statement, and `encoding.read` holds the proof to them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax

from jaxfield import fri, poly
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.elementwise import inverse
from jaxfield.arrays.reductions import prod, vecdot
from jaxfield.arrays.shapes import concatenate, stack
from jaxfield.challenger import Challenger
from jaxfield.fri.verifier import after_witness
from jaxfield.runtime.failures import require
from jaxfield.stark.constraints import (
    LookupChallenges,
    Rows,
    lookup_challenges,
    next_columns,
    selectors,
)
from jaxfield.stark.encoding import Messages
from jaxfield.stark.statement import Statement, Table


def _recombined(coefficients: FieldArray) -> FieldArray:
    """Extension columns, from the values of their coefficients' columns."""
    field = coefficients.field
    basis = field([[int(i == j) for j in range(field.degree)] for i in range(field.degree)])
    return vecdot(coefficients.reshape(len(coefficients), -1, field.degree), basis)


@functools.partial(jax.jit, static_argnums=0)
def _identity_holds(
    table: Table,
    opened: dict[str, list[FieldArray]],
    public: FieldArray,
    lookups: tuple[LookupChallenges, FieldArray] | None,
    alpha: FieldArray,
    zeta: FieldArray,
) -> jax.Array:
    """Whether a table's folded constraints equal its quotient times zeta^height - 1."""
    base, (own, terminal) = public.field, lookups or (None, None)
    rows = dict(zip(("row", "fixed"), opened["main"] + opened["fixed"], strict=False))
    if lookups:
        rows["lookup"] = _recombined(*opened["lookup"])
    power = zeta**table.height
    columns = {name: x[0] for name, x in rows.items()} | selectors(table, zeta, power - 1)
    columns |= {name: rows[source][1][read] for name, (source, read) in next_columns(table).items()}
    if "periodic" in table.sources:
        columns["periodic"] = stack(
            [
                poly.barycentric(base(x), zeta ** (table.height // len(x)))
                for x in table.air.periodic
            ]
        )
    columns = {name: x[..., None] for name, x in columns.items()}
    [folded] = Rows(table, columns, public, own).folded(alpha, terminal, None)

    # Each chunk counts where the vanishing polynomials of all the others do not vanish.
    vanishing = power * inverse(base(table.chunk_shifts(base)) ** table.height) - 1
    others = stack(
        [prod(concatenate([vanishing[:j], vanishing[j + 1 :]])) for j in range(table.chunks)]
    )
    chunks = _recombined(concatenate(opened["quotient"]))[:, 0]
    return folded == vecdot(chunks, others * base(table.chunk_weights(base))) * (power - 1)


def check(
    statement: Statement, proof: Messages, public: Sequence[FieldArray], fixed: FieldArray | None
) -> None:
    config, field, challenges = statement.config, statement.config.challenge_field, {}
    c = Challenger(config.params)
    for message in statement.first_messages(proof.caps["main"], fixed, public):
        c = c.observe(message)
    if "lookup" in statement.trees:
        c = after_witness(
            c, "lookup", config.lookup_proof_of_work_bits or 0, proof.witnesses["lookup"]
        )
        c, challenges["lookup"] = c.sample(field, 2)
        c = c.observe(proof.caps["lookup"]).observe(proof.terminals)
        require(functools.reduce(operator.add, proof.terminals) == 0, "the lookups do not balance")
    c, challenges["alpha"] = c.sample(field)
    c = c.observe(proof.caps["quotient"])
    c = c.observe(proof.caps["random"]) if config.zero_knowledge else c
    c = after_witness(
        c, "out-of-domain", config.ood_proof_of_work_bits or 0, proof.witnesses["ood"]
    )
    c, challenges["zeta"] = c.sample(field)
    require(
        challenges["zeta"] ** max(statement.heights) != 1, "the opening point is a row of a trace"
    )

    caps: list[Any] = [{**proof.caps, "fixed": fixed}[name] for name in statement.trees]
    shapes = [[(x.width, 1 << x.log_height) for x in tree] for tree in statement.layout.trees]
    values = [
        [
            concatenate([x, y], 1) if y.size else x
            for x, y in zip(proof.opened[name], proof.masks[name], strict=True)
        ]
        for name in statement.trees
    ]
    fri.verify(
        statement.layout.parameters,
        caps,
        shapes,
        statement.points(challenges["zeta"]),
        values,
        proof.opening,
        c,
    )
    for number, table in enumerate(statement.tables):
        opened = {
            name: [proof.opened[name][k] for k in statement.places(name, number)]
            for name in ("main", "fixed", "lookup", "quotient")
        }
        lookups = None
        for k in statement.places("lookup", number):
            lookups = lookup_challenges(statement, table, *challenges["lookup"]), proof.terminals[k]
        holds = _identity_holds(
            table, opened, public[number], lookups, challenges["alpha"], challenges["zeta"]
        )
        require(holds, f"the constraints of {table.air.name!r} do not hold")
