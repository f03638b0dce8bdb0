"""The sumcheck protocol over a Python function of the tables' columns.

`tables` is a sequence of MLEs of one length, and `fn` takes one argument for each, without the last
axis. It may use `+ - *`, integer powers, constants, captured field arrays, indexing, and `jf.sum`,
`prod`, `vecdot`, `matmul`, `stack`, `concatenate`, `roll` and `flip`. The sum runs over the whole
cube, where entries past the tables' end are zero.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jaxfield import mle
from jaxfield._dispatch import Implementation, Operation
from jaxfield._integers import as_shape, count
from jaxfield._native import sumcheck as native
from jaxfield._operands import field_operands
from jaxfield._planes import Shape
from jaxfield._poseidon2_parameters import is_compiled
from jaxfield._tracing import Tracer
from jaxfield.array import FieldArray
from jaxfield.challenger import Challenger
from jaxfield.reference import sumcheck as reference
from jaxfield.reference.programs import Program

__all__ = ["Proof", "first_violation", "prove", "round_polynomial", "verify"]

MAX_DEGREE = 16  # kMaxPoints - 1
MAX_VARIABLES = 32

_prove = Operation(reference.prove, native.prove, fits=is_compiled)
_verify = Operation(reference.verify, native.verify, fits=is_compiled)
_round_polynomial = Operation(reference.round_polynomial, native.round_polynomial)
_first_violation = Operation(
    reference.first_violation, native.first_violation, faster_on=native.first_violation_is_faster_on
)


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
    fn: Callable[..., Any], tables: Sequence[FieldArray], shapes: Sequence[Shape]
) -> tuple[Program, list[FieldArray]]:
    tracer = Tracer(tables[0].field, elementwise=False)
    program = tracer.finish([fn(*map(tracer.columns, tables, shapes))])
    if program.degree > MAX_DEGREE:
        raise ValueError(f"the function has degree {program.degree}, and the limit is {MAX_DEGREE}")
    return program, tracer.captured


def _trace_tables(
    fn: Callable[..., Any], tables: Sequence[Any]
) -> tuple[list[FieldArray], Program, list[FieldArray]]:
    if not isinstance(tables, list | tuple) or not tables:
        raise TypeError("tables must be a list or tuple of at least one MLE, such as [a, b]")
    arrays = field_operands(*tables)
    lengths = [mle.num_non_zero_entries(table) for table in arrays]
    if len(set(lengths)) > 1:
        raise ValueError(f"the tables must have one length, got {lengths}")
    count("the number of variables", mle.num_variables(arrays[0]), MAX_VARIABLES)
    return arrays, *_trace(fn, arrays, [table.shape[:-1] for table in arrays])


def _checked_eq_point(eq_point: Any, program: Program, variables: int) -> FieldArray | None:
    if eq_point is None:
        return None
    _, point = field_operands(FieldArray(program.field.base, ()), eq_point)
    if point.shape != (variables,):
        raise ValueError(f"eq_point must have shape ({variables},), got {point.shape}")
    return point


def _check_challenger(challenger: Challenger, program: Program | None = None) -> None:
    if not isinstance(challenger, Challenger):
        raise TypeError(f"expected a jf.Challenger, got {type(challenger).__name__}")
    if program and challenger.params.field is not program.field.base:
        raise TypeError(f"{challenger.params} cannot draw challenges for {program.field.base}")


def _one_column_each(fn: Callable[..., Any]) -> list[Shape]:
    """Were the proof to say how many tables there are, it could fill `fn`'s optional arguments."""
    parameters = inspect.signature(fn).parameters.values()
    if any(x.kind is x.VAR_POSITIONAL for x in parameters):
        raise TypeError("fn takes any number of tables, so state them, as in shapes=[(), ()]")
    return [() for x in parameters if x.kind < x.VAR_POSITIONAL and x.default is x.empty]


def prove(
    fn: Callable[..., Any],
    tables: Sequence[Any],
    challenger: Challenger,
    *,
    eq_point: Any = None,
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
    arrays, program, captured = _trace_tables(fn, tables)
    _check_challenger(challenger, program)
    eq_point = _checked_eq_point(eq_point, program, mle.num_variables(arrays[0]))
    sponge, parts = _prove(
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
    fn: Callable[..., Any],
    claim: Any,
    proof: Proof,
    challenger: Challenger,
    *,
    num_variables: int,
    shapes: Sequence[Any] | None = None,
    eq_point: Any = None,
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
    field = challenger.params.field.extension
    shapes = _one_column_each(fn) if shapes is None else [*map(as_shape, shapes)]
    if not shapes:
        raise ValueError("a sumcheck needs at least one table")
    program, captured = _trace(fn, [FieldArray(field, ())] * len(shapes), shapes)
    eq_point = _checked_eq_point(eq_point, program, variables)
    _, claim = field_operands(FieldArray(field, ()), claim)
    if claim.shape:
        raise ValueError(f"the claim must be a single element, got shape {claim.shape}")
    polynomials, point, *evaluations = parts = (
        proof.round_polynomials,
        proof.point,
        *proof.evaluations,
    )
    expected = [(variables, program.degree + 1 + (eq_point is not None)), (variables,), *shapes]
    if len(parts) != len(expected) or not all(
        isinstance(x, FieldArray) and x._has_type(field, shape)
        for x, shape in zip(parts, expected, strict=True)
    ):
        return challenger, jnp.array(False)
    sponge, accepted = _verify(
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
    fn: Callable[..., Any],
    tables: Sequence[Any],
    *,
    eq_point: Any = None,
    implementation: Implementation = None,
) -> FieldArray:
    """The coefficients that `prove` would send first: the sum with the last variable left free.

    They are in the extension. `jf.mle.fix_last_variable` gives the tables of the next round.

    >>> jf.sumcheck.round_polynomial(lambda a: a * a, [jf.KoalaBear([1, 3])]).coefficients()[:, 0]
    KoalaBear([1, 4, 4])
    """
    arrays, program, captured = _trace_tables(fn, tables)
    eq_point = _checked_eq_point(eq_point, program, max(mle.num_variables(arrays[0]), 1))
    return _round_polynomial(
        arrays, captured, eq_point, program=program, implementation=implementation
    )


def first_violation(
    fn: Callable[..., Any], tables: Sequence[Any], *, implementation: Implementation = None
) -> jax.Array:
    """The first row of the cube where `fn` is not zero, or -1, as int32.

    A constraint that is not zero on zeros is violated in the first row past the tables' end.

    >>> int(jf.sumcheck.first_violation(lambda a: a * (a - 1), [jf.KoalaBear([0, 1, 2, 1])]))
    2
    """
    arrays, program, captured = _trace_tables(fn, tables)
    count("the tables' length", arrays[0].shape[-1], 2**31 - 1)
    return _first_violation(arrays, captured, program=program, implementation=implementation)
