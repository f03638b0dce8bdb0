"""The prover, as one program that leaves the whole proof on the device."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield import fri
from jaxfield.air import checking
from jaxfield.air.tables import Witness, row_columns
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.elementwise import inverse, multiply
from jaxfield.arrays.reductions import sum
from jaxfield.arrays.scans import cumsum
from jaxfield.arrays.shapes import concatenate, join_coefficients, roll, split_coefficients, where
from jaxfield.challenger import Challenger
from jaxfield.fri.prover import extended_matrices
from jaxfield.merkle import MixedTree
from jaxfield.runtime.operation import Implementation
from jaxfield.stark import encoding, quotient
from jaxfield.stark.constraints import LookupChallenges, Rows, lookup_challenges, next_columns
from jaxfield.stark.encoding import Messages
from jaxfield.stark.fixed import interleaved
from jaxfield.stark.masks import Masks
from jaxfield.stark.statement import Statement, Table


class Fault(NamedTuple):
    """A table's first broken row and its values. Without one, the height and zeros."""

    row: jax.Array
    values: Witness


class Lookups(NamedTuple):
    challenges: LookupChallenges
    columns: FieldArray  # the running sum, and then the fractions
    terminal: FieldArray


def _trace_columns(
    table: Table, witness: Witness, lookup: FieldArray | None
) -> dict[str, FieldArray]:
    given = {"row": witness.trace, "fixed": witness.fixed, "lookup": lookup}
    columns = {name: x for name, x in given.items() if x is not None}
    following = next_columns(table).items()
    columns |= {
        name: roll(columns[own][read], -1, 1) for name, (own, read) in following if own in columns
    }
    return columns | row_columns(table.air, witness.trace.field, table.height, table.sources)


def _lookups(table: Table, witness: Witness, challenges: LookupChallenges, **how: Any) -> Lookups:
    rows = Rows(table, _trace_columns(table, witness, None), witness.public, challenges)
    numerators, denominators = rows.numerators_and_denominators(**how)
    fractions = multiply(numerators, inverse(denominators, **how), **how)
    totals = sum(fractions, 0, **how)
    running = cumsum(totals, exclusive=True, **how)
    return Lookups(challenges, concatenate([running[None], fractions]), running[-1] + totals[-1])


def _fault(witness: Witness, folded: FieldArray) -> Fault:
    height = folded.size
    row = jnp.where(folded != 0, jnp.arange(height, dtype=np.int32), height).min()
    pair = checking.around(witness, row)
    return Fault(row, Witness._make(None if x is None else where(row < height, x, 0) for x in pair))


def _masked(trace: FieldArray, masks: Masks, columns: int) -> FieldArray:
    """With random columns, and a random row after each row."""
    even = concatenate([trace, masks.draw("trace columns", (columns, trace.shape[1]))])
    return interleaved(even, masks.draw("trace rows", even.shape))


def messages(
    statement: Statement,
    witnesses: Sequence[Witness],
    fixed: MixedTree | None,
    keys: jax.Array | None,
    implementation: Implementation,
) -> tuple[Messages, list[Fault]]:
    how: dict[str, Any] = {"implementation": implementation}
    config, parameters, tables = statement.config, statement.layout.parameters, statement.tables
    field, masks = config.challenge_field, keys is not None and Masks(config.params.field, keys)
    trees, grinds = {} if fixed is None else {"fixed": fixed}, {}

    def salts(kind: str) -> Any:
        return functools.partial(masks.draw, f"{kind} salts") if masks else None

    def commit(name: str, matrices: Sequence[FieldArray], kind: str, **options: Any) -> FieldArray:
        trees[name] = fri.commit(parameters, matrices, salts=salts(kind), **options, **how)
        return trees[name].cap

    traces = [_masked(x.trace, masks, config._masks) if masks else x.trace for x in witnesses]
    main, c = commit("main", traces, "trace"), Challenger(config.params)
    for message in statement.first_messages(
        main, fixed.cap if fixed else None, [x.public for x in witnesses]
    ):
        c = c.observe(message, **how)

    lookups: dict[int, Lookups] = {}
    if "lookup" in statement.trees:
        c, grinds["lookup"] = c.grind(config.lookup_proof_of_work_bits or 0, **how)
        c, drawn = c.sample(field, 2, **how)
        for k in (x.table for x in statement.trees["lookup"]):
            challenges = lookup_challenges(statement, tables[k], *drawn)
            lookups[k] = _lookups(tables[k], witnesses[k], challenges, **how)
        c = c.observe(
            commit("lookup", [split_coefficients(x.columns) for x in lookups.values()], "lookup"),
            **how,
        )
        c = c.observe([x.terminal for x in lookups.values()], **how)

    c, alpha = c.sample(field, **how)
    chunks, faults = [], []
    for k, (table, witness) in enumerate(zip(tables, witnesses, strict=True)):
        own, lookup, terminal = lookups.get(k, (None, None, None))

        def folded(
            columns: dict[str, FieldArray],
            *,
            table: Table = table,
            public: FieldArray = witness.public,
            own: Any = own,
            terminal: Any = terminal,
        ) -> FieldArray:
            return Rows(table, columns, public, own).folded(alpha, terminal, implementation)

        faults.append(_fault(witness, folded(_trace_columns(table, witness, lookup))))
        matrices = {}
        for source, name in {"row": "main", "fixed": "fixed", "lookup": "lookup"}.items():
            for place in statement.places(name, k):
                extended = extended_matrices(parameters, trees[name])[place][
                    : statement.trees[name][place].width
                ]
                values = quotient.on_domain(extended, table.height * table.chunks, **how)
                matrices[source] = join_coefficients(values, field) if name == "lookup" else values
        plain = quotient.coefficients(parameters, table, matrices, folded, **how)
        chunks += quotient.masked(table, plain, masks, config._masks) if masks else plain
    c = c.observe(commit("quotient", chunks, "quotient", are_coefficients=True), **how)
    if masks:
        shapes = [(field.degree + config._masks, 2 * n) for n in statement.heights]
        random = [masks.draw("random polynomial", shape) for shape in shapes]
        c = c.observe(commit("random", random, "random", are_coefficients=True), **how)

    c, grinds["ood"] = c.grind(config.ood_proof_of_work_bits or 0, **how)
    c, zeta = c.sample(field, **how)
    opened = [trees[name] for name in statement.trees]
    _, values_of_trees, opening = fri.open(
        parameters, opened, statement.points(zeta), c, salts=salts("fold"), **how
    )
    by_tree = {
        name: [*zip(tree, own_values, strict=True)]
        for (name, tree), own_values in zip(statement.trees.items(), values_of_trees, strict=True)
    }
    return Messages(
        {name: tree.cap for name, tree in trees.items() if name != "fixed"},
        {name: [y[:, : x.width] for x, y in tree] for name, tree in by_tree.items()},
        {name: [y[:, x.width :] for x, y in tree] for name, tree in by_tree.items()},
        opening,
        [x.terminal for x in lookups.values()],
        grinds,
    ), faults


@functools.partial(jax.jit, static_argnums=(0, 4))
def run(
    statement: Statement,
    witnesses: Sequence[Witness],
    fixed: MixedTree | None,
    keys: jax.Array | None,
    implementation: Implementation,
) -> tuple[jax.Array, list[Fault]]:
    """The proof's words. Two more tell whether every row holds, and whether the lookups balance."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        sent, faults = messages(statement, witnesses, fixed, keys, implementation)
        holds = jnp.array(
            [x.row == n for x, n in zip(faults, statement.heights, strict=True)]
        ).all()
        balances = (
            functools.reduce(
                FieldArray.__add__, sent.terminals, statement.config.challenge_field.zeros()
            )
            == 0
        )
        return jnp.append(encoding.packed(sent), jnp.array([holds, balances], np.uint32)), faults
