"""An AIR on whole tables."""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.air.definition import Definition
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field, prime_field
from jaxfield.arrays.operands import field_operands, stack_if_elements
from jaxfield.arrays.reductions import powers, vecdot
from jaxfield.arrays.shapes import broadcast_to, flip, stack
from jaxfield.programs.rows import run_rows
from jaxfield.programs.symbols import Symbol
from jaxfield.programs.tracing import Tracer
from jaxfield.runtime.operation import Implementation


class Witness(NamedTuple):
    trace: FieldArray
    public: FieldArray
    fixed: FieldArray | None


def in_prime_field(name: str, values: Values, field: Field | None) -> FieldArray:
    """Integers need a `field`."""
    x = stack_if_elements(values)
    if not isinstance(x, FieldArray):
        x = field(values) if field else field_operands(values)[0]
    if x.field is not (field or x.field.base):
        raise TypeError(f"{name} must be in {field or 'a prime field'}, got {x.field}")
    return x


def checked_public(air: Definition, public: Values, field: Field) -> FieldArray:
    x = in_prime_field("the public values", public, field)
    if x.shape != (air.layout.num_public,):
        raise ValueError(
            f"{air.name!r} takes a list of {air.layout.num_public} public values, "
            f"got shape {x.shape}"
        )
    return x


def checked_table(
    air: Definition, name: str, values: Values, width: int, field: Field | None
) -> FieldArray:
    x = in_prime_field(name, values, field or (prime_field(air.modulus) if air.modulus else None))
    if air.modulus not in (None, x.field.modulus):
        raise TypeError(f"{air.name!r} holds in {prime_field(air.modulus)}, not in {x.field}")
    if x.ndim != 2 or x.shape[0] != width or not x.shape[1]:
        hint = ". Columns come first, so transpose it" if x.shape[1:] == (width,) else ""
        raise ValueError(
            f"{name} of {air.name!r} must have shape [{width}, rows], got {x.shape}{hint}"
        )
    if x.shape[1] % (period := max(map(len, air.periodic), default=1)):
        raise ValueError(f"{x.shape[1]} rows are no multiple of the period {period}")
    return x


def checked_witness(
    air: Definition, trace: Values, public: Values, fixed: Values | None, field: Field | None = None
) -> Witness:
    trace = checked_table(air, "the trace", trace, air.layout.width, field)
    public, width = checked_public(air, public, trace.field), air.layout.fixed_width
    if fixed is None and width:
        raise ValueError(f"{air.name!r} has {width} fixed columns. Pass them as fixed=.")
    if fixed is None or (not width and not np.size(fixed)):  # type: ignore[arg-type]
        return Witness(trace, public, None)
    fixed = checked_table(air, "the fixed table", fixed, width, trace.field)
    if fixed.shape[1] != trace.shape[1]:
        raise ValueError(f"the trace has {trace.shape[1]} rows, the fixed table {fixed.shape[1]}")
    return Witness(trace, public, fixed)


def tiled(period: FieldArray, length: int) -> FieldArray:
    return broadcast_to(period, (length // period.size, period.size)).ravel()


def row_columns(
    air: Definition, field: Field, length: int, names: Collection[str]
) -> dict[str, FieldArray]:
    """Those of the periodic columns, and of the selectors as 0 or 1, that have these names."""
    rows = jnp.arange(length, dtype=np.uint32)
    masks = {"is_first": rows == 0, "is_last": rows == length - 1}
    masks["is_transition"] = ~masks["is_last"]
    columns = {name: field(mask) for name, mask in masks.items() if name in names}
    if "periodic" in names:
        columns["periodic"] = stack([tiled(field(period), length) for period in air.periodic])
    return columns


def traced_rows(air: Definition, witness: Witness) -> tuple[Tracer, dict[str, Symbol]]:
    trace, tracer = witness.trace, Tracer(witness.trace.field)
    tables = {
        "row": trace,
        "next": trace,
        **row_columns(air, trace.field, trace.shape[1], air.reads),
    }
    if witness.fixed is not None:
        tables |= {"fixed": witness.fixed, "fixed_next": witness.fixed}
    return tracer, {"public": tracer.capture(witness.public)} | {
        name: tracer.columns(x, x.shape[:-1], int(name.endswith("next")))
        for name, x in tables.items()
        if name in air.reads or name == "row"
    }


def folded(constraints: Symbol, alpha: FieldArray) -> Symbol:
    return vecdot(constraints, flip(powers(alpha, len(constraints))))  # type: ignore[arg-type, return-value]


@functools.partial(jax.jit, static_argnums=(0, 3))
def evaluate(
    air: Definition, witness: Witness, alpha: FieldArray | None, implementation: Implementation
) -> FieldArray:
    """Folded, if there is an `alpha`."""
    tracer, given = traced_rows(air, witness)
    values = air.on(given, air.constraints)
    if alpha is None:
        return run_rows(tracer, [values], implementation)[0]
    return run_rows(tracer, [folded(values, alpha)], implementation)[0].astype(alpha.field)
