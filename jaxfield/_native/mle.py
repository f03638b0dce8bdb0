"""The kernels of `jaxfield.mle`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax

from jaxfield._native.call import call
from jaxfield._native.reductions import dot_rows
from jaxfield._parameters import common_field
from jaxfield.reference.elements import Elements
from jaxfield.reference.mle import append_zeros

if TYPE_CHECKING:
    from jaxfield.fields import Field


def partial_lagrange(point: Elements) -> Elements:
    return call("partial_lagrange", [(point, 1)], [(point.field, (1 << point.shape[0],))])[0]


def partial_geq(threshold: jax.Array, *, field: Field, num_variables: int) -> Elements:
    return call("partial_geq", [(threshold, 1)], [(field, (1 << num_variables,))])[0]


def eq(a: Elements, b: Elements) -> Elements:
    field = common_field(a.field, b.field)
    return call("eq", [(a.astype(field), 1), (b.astype(field), 1)], [(field, ())])[0]


def fix_last_variables(mle: Elements, point: Elements, *, monomial: bool = False) -> Elements:
    result = common_field(mle.field, point.field), (-(-mle.shape[-1] >> point.shape[-1]),)
    return call("fix_last_variables", [(mle, 1), (point, 1)], [result], monomial=monomial)[0]


def evaluate(mle: Elements, point: Elements, *, zeros: int) -> Elements:
    if mle.shape[-1] == 0:
        return Elements.full(common_field(mle.field, point.field), 0, mle.shape[:-1])
    return fix_last_variables(mle, append_zeros(point, zeros)).reshape(mle.shape[:-1])


def eval_at_eq(mle: Elements, eq: Elements) -> Elements:
    return dot_rows(mle, eq)


def bind(
    mle: Elements, scalar: Elements, padding: Elements | None, *, pairs: int, **how: bool
) -> Elements:
    result = common_field(mle.field, scalar.field), (pairs,)
    fill = [] if padding is None else [(padding.astype(mle.field), 0)]
    return call("bind", [(mle, 1), (scalar, 0), *fill], [result], **how)[0]
