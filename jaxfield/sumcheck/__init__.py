"""The sumcheck protocol over a Python function of the tables' columns.

`tables` is a sequence of MLEs of one length, and `fn` takes one argument for each, without the last
axis. It may use `+ - *`, integer powers, constants, captured field arrays, indexing, and `jf.sum`,
`prod`, `vecdot`, `matmul`, `stack`, `concatenate`, `roll` and `flip`. The sum runs over the whole
cube, where entries past the tables' end are zero.

Challenges are in `challenge_field`. By default that is the extension that the tables, `eq_point` or
the captured arrays are in, or else the usual one. A claim never chooses it.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from jaxfield import mle
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.operands import field_operands
from jaxfield.challenger import Challenger
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import Shape
from jaxfield.programs.program import Program
from jaxfield.programs.rows import checked_tables
from jaxfield.programs.tracing import Tracer
from jaxfield.runtime import modules
from jaxfield.runtime.operation import Implementation
from jaxfield.runtime.sizes import ShapeLike, as_shape, count
from jaxfield.sumcheck import checks, kernels

__all__ = ["Proof", "first_violation", "prove", "round_polynomial", "verify"]

MAX_DEGREE = modules.limit("max_sumcheck_points") - 1
MAX_VARIABLES = modules.limit("max_sumcheck_variables")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Proof:
    """A pytree of extension elements.

    `round_polynomials` is `[rounds, degree + 1]`, lowest coefficient first. `point` is in the order
    of `jf.mle`, and `evaluations` holds each table's value there.

    >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
    >>> _, proof = jf.sumcheck.prove(lambda a: a, [jf.KoalaBear([1, 2])], c)
    >>> proof.round_polynomials.tolist()  # 1 + x
    [[[1, 0, 0, 0], [1, 0, 0, 0]]]
    """

    round_polynomials: FieldArray
    point: FieldArray
    evaluations: tuple[FieldArray, ...]


def _trace(
    fn: Callable[..., object],
    tables: Sequence[FieldArray],
    shapes: Sequence[Shape],
    field: Field,
    has_rounds: bool = True,
) -> tuple[Program, list[FieldArray]]:
    most_degree = min(MAX_DEGREE, field.modulus - 2)  # a round's points must differ
    tracer = Tracer(field, most_degree if has_rounds else None)
    result = tracer.symbol(fn(*map(tracer.columns, tables, shapes)))
    if result.shape:
        raise ValueError(
            f"the function must return one element, got shape {result.shape}. Combine "
            "constraints with powers of a challenge, as in jf.vecdot(constraints, powers)."
        )
    return tracer.finish([result]), tracer.captured


def _checked_tables(tables: Sequence[Values]) -> list[FieldArray]:
    arrays = checked_tables(tables)
    count("the number of variables", mle.num_variables(arrays[0]), MAX_VARIABLES)
    return arrays


def _trace_tables(
    fn: Callable[..., object], tables: Sequence[FieldArray], field: Field
) -> tuple[Program, list[FieldArray]]:
    return _trace(fn, tables, [table.shape[:-1] for table in tables], field)


def _eq_point_and_field(
    eq_point: Values | None, challenge_field: Field | None, field: Field, variables: int
) -> tuple[FieldArray | None, Field]:
    """Also the smallest field that holds `field` and both arguments."""
    if not isinstance(challenge_field, Field | None) or getattr(challenge_field, "degree", 0) == 1:
        raise TypeError(f"challenge_field must be an extension, got {challenge_field!r}")
    field = common_field(field, challenge_field or field)
    if eq_point is None:
        return None, field
    _, point = field_operands(FieldArray(field.base, ()), eq_point)
    if point.shape != (variables,):
        raise ValueError(f"eq_point must have shape ({variables},), got {point.shape}")
    return point, common_field(field, point.field)


def _check_challenger(challenger: Challenger, program: Program | None = None) -> None:
    if not isinstance(challenger, Challenger):
        raise TypeError(f"expected a jf.Challenger, got {type(challenger).__name__}")
    if program and program.field.degree == 1:
        raise TypeError(f"{program.field} is too small for challenges. Pass challenge_field=.")
    if program and challenger.params.field is not program.field.base:
        raise TypeError(f"{challenger.params} cannot draw challenges for {program.field.base}")


def _one_column_each(fn: Callable[..., object]) -> list[Shape]:
    """Were the proof to say how many tables there are, it could fill `fn`'s optional arguments."""
    parameters = inspect.signature(fn).parameters.values()
    if any(x.kind is x.VAR_POSITIONAL for x in parameters):
        raise TypeError("fn takes any number of tables, so state them, as in shapes=[(), ()]")
    return [() for x in parameters if x.kind < x.VAR_POSITIONAL and x.default is x.empty]


def prove(
    fn: Callable[..., object],
    tables: Sequence[Values],
    challenger: Challenger,
    *,
    eq_point: Values | None = None,
    challenge_field: Field | None = None,
    implementation: Implementation = None,
) -> tuple[Challenger, Proof]:
    """Proves the sum over i of fn(tables[..., i]), times eq(eq_point, i) if that is given.

    Each round observes its polynomial, samples a challenge and binds the last variable. Nothing
    else is observed: first observe the claim and the tables' commitments.

    >>> a, b = jf.KoalaBear([1, 2, 3, 4]), jf.KoalaBear([5, 6, 7, 8])
    >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
    >>> _, proof = jf.sumcheck.prove(lambda a, b: a * b, [a, b], c)
    >>> bool(jf.sumcheck.verify(lambda a, b: a * b, 70, proof, c, num_variables=2)[1])
    True
    """
    arrays = _checked_tables(tables)
    variables = mle.num_variables(arrays[0])
    eq_point, field = _eq_point_and_field(eq_point, challenge_field, arrays[0].field, variables)
    program, captured = _trace_tables(fn, arrays, field)
    _check_challenger(challenger, program)
    sponge, parts = kernels.prove(
        arrays,
        captured,
        eq_point,
        challenger.sponge,
        program=program,
        params=challenger.params,
        implementation=implementation,
    )
    return Challenger.tree_unflatten(challenger.params, sponge), Proof(*parts)


def verify(
    fn: Callable[..., object],
    claim: Values,
    proof: Proof,
    challenger: Challenger,
    *,
    num_variables: int,
    shapes: Sequence[ShapeLike] | None = None,
    eq_point: Values | None = None,
    challenge_field: Field | None = None,
    implementation: Implementation = None,
) -> tuple[Challenger, jax.Array]:
    """Whether `proof` reduces the claimed sum to `proof.evaluations` at `proof.point`.

    `shapes` has each table's shape without its last axis; by default it is `()` for each argument
    that `fn` requires. A proof with other shapes, fields, rounds or degree is false. The caller
    must still check the evaluations against the tables' commitments.

    >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
    >>> _, proof = jf.sumcheck.prove(lambda a: a, [jf.KoalaBear([1, 2])], c)
    >>> [bool(jf.sumcheck.verify(lambda a: a, s, proof, c, num_variables=1)[1]) for s in (3, 4)]
    [True, False]
    """
    variables = count("num_variables", num_variables, MAX_VARIABLES)
    _check_challenger(challenger)
    _, claim = field_operands(FieldArray(challenger.params.field, ()), claim)
    eq_point, field = _eq_point_and_field(eq_point, challenge_field, claim.field.base, variables)
    shapes = _one_column_each(fn) if shapes is None else [*map(as_shape, shapes)]
    if not shapes:
        raise ValueError("a sumcheck needs at least one table")
    program, captured = _trace(fn, [FieldArray(field, ())] * len(shapes), shapes, field)
    _check_challenger(challenger, program)
    if claim.shape:
        raise ValueError(f"the claim must be a single element, got shape {claim.shape}")
    if claim.field not in (program.field, program.field.base):
        raise TypeError(
            f"the claim is in {claim.field}, but challenges are in {program.field}. If the "
            f"protocol means them to be in {claim.field}, pass challenge_field=."
        )
    if not isinstance(proof.evaluations, list | tuple) or len(proof.evaluations) != len(shapes):
        return challenger, jnp.array(False)
    parts = (proof.round_polynomials, proof.point, *proof.evaluations)
    polynomials, point, *evaluations = parts
    expected = [(variables, program.degree + 1 + (eq_point is not None)), (variables,), *shapes]
    if not all(
        isinstance(x, FieldArray) and x._has_type(program.field, shape)
        for x, shape in zip(parts, expected, strict=True)
    ):
        return challenger, jnp.array(False)
    sponge, accepted = checks.verify(
        claim,
        (polynomials, point, evaluations),
        captured,
        eq_point,
        challenger.sponge,
        program=program,
        params=challenger.params,
        implementation=implementation,
    )
    return Challenger.tree_unflatten(challenger.params, sponge), accepted


def round_polynomial(
    fn: Callable[..., object],
    tables: Sequence[Values],
    *,
    eq_point: Values | None = None,
    challenge_field: Field | None = None,
    implementation: Implementation = None,
) -> FieldArray:
    """The coefficients that `prove` would send first: the sum with the last variable left free.

    They are in the extension. `jf.mle.fix_last_variable` gives the tables of the next round.

    >>> jf.sumcheck.round_polynomial(lambda a: a * a, [jf.KoalaBear([1, 3])]).coefficients()[:, 0]
    KoalaBear([1, 4, 4])
    """
    arrays = _checked_tables(tables)
    variables = max(mle.num_variables(arrays[0]), 1)
    eq_point, field = _eq_point_and_field(eq_point, challenge_field, arrays[0].field, variables)
    program, captured = _trace_tables(fn, arrays, field)
    return kernels.round_polynomial(
        arrays, captured, eq_point, program=program, implementation=implementation
    )


def first_violation(
    fn: Callable[..., object], tables: Sequence[Values], *, implementation: Implementation = None
) -> jax.Array:
    """The first row of the cube where `fn` is not zero, or -1, as int32.

    A constraint that is not zero on zeros is violated in the first row past the tables' end.

    >>> int(jf.sumcheck.first_violation(lambda a: a * (a - 1), [jf.KoalaBear([0, 1, 2, 1])]))
    2
    """
    arrays = _checked_tables(tables)
    shapes = [x.shape[:-1] for x in arrays]
    program, captured = _trace(fn, arrays, shapes, arrays[0].field, has_rounds=False)
    count("the tables' length", arrays[0].shape[-1], 2**31 - 1)
    return checks.first_violation(arrays, captured, program=program, implementation=implementation)
