"""Multilinear extensions and dot products. Cases without a target vary the field or the shape."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

import jaxfield as jf
from benchmarks.case import SHRINK_BITS, Case, elements, size
from jaxfield import BabyBear4, Goldilocks, Goldilocks2, mle
from jaxfield import KoalaBear as F
from jaxfield import KoalaBear4 as EF

Inputs = Callable[[], tuple[Any, ...]]


def with_point(field: jf.Field, rows: int, entries: int, variables: int | None = None) -> Inputs:
    variables = variables or (entries - 1).bit_length()
    return lambda: (elements(field, rows, entries), elements(field.extension, variables))


def with_scalar(field: jf.Field, rows: int, entries: int) -> Inputs:
    return lambda: (elements(field, rows, entries), elements(field.extension))


def point(field: jf.Field, variables: int) -> Inputs:
    return lambda: (elements(field, variables - SHRINK_BITS),)


def geq(threshold: jax.Array, **how: Any) -> jf.FieldArray:
    return mle.partial_geq(F, threshold, 24 - SHRINK_BITS, **how)


def mapped(function: Callable[..., Any], in_axes: Any) -> Callable[..., Any]:
    return lambda *inputs, **how: jax.vmap(partial(function, **how), in_axes)(*inputs)


def pair(x: tuple[Any, ...], y: tuple[Any, ...]) -> Inputs:
    return lambda: (elements(*x), elements(*y))


N = size(20)
evaluate, fix, fix_many = mle.eval_at_point, mle.fix_last_variable, mle.fix_last_variables
combine = partial(jf.vecdot, axis=0)

CASES = [
    Case("eval_100x16", evaluate, with_point(F, 100, size(16)), 20, ("SP1", 47.7)),
    Case("eval_100x20", evaluate, with_point(F, 100, N), 155, ("SP1", 550)),
    Case("eval_100x22", evaluate, with_point(F, 100, size(22)), 586, ("SP1", 3142)),
    Case("eval_1x24", evaluate, with_point(F, 1, size(24)), 39, ("SP1", 2322)),
    Case("eval_ext_16x22", evaluate, with_point(EF, 16, size(22)), 375, ("SP1", 1202)),
    Case("eval_at_eq_100x20", mle.eval_at_eq, pair((F, 100, N), (EF, N)), 160, ("SP1", 427)),
    Case("eq_20", mle.partial_lagrange, point(EF, 20), 18, ("SP1", 124)),
    Case("eq_24", mle.partial_lagrange, point(EF, 24), 100, ("SP1", 2190)),
    Case("geq_24", geq, lambda: (jnp.int32(size(24) // 3),), 27, ("SP1", 44.9)),
    Case("combine_100x20", combine, pair((F, 100, N), (EF, 100)), 160, ("SP1", 238)),
    Case("fold_ext_24", mle.fold, with_scalar(EF, 1, size(24)), 140, ("SP1", 140.5)),
    Case("fix_100x20", fix, with_scalar(F, 100, N), 450, ("SP1", 469)),
    Case("fix_ext_24", fix, with_scalar(EF, 1, size(24)), 140, ("SP1", 160)),
    Case("fix3_100x20", fix_many, with_point(F, 100, N, 3), 235, ("SP1, first variable", 469)),
    Case("eval_odd", evaluate, with_point(F, 77, N + 12345)),
    Case("eval_short_rows", evaluate, with_point(F, size(22), 27)),
    Case("eval_ext_short_rows", evaluate, with_point(EF, size(20), 26)),
    Case("eval_medium_rows", evaluate, with_point(F, size(18), 300)),
    Case("eval_babybear4", evaluate, with_point(BabyBear4, 23, N - 1)),
    Case("eval_goldilocks", evaluate, with_point(Goldilocks, 50, N)),
    Case("eval_goldilocks2", evaluate, with_point(Goldilocks2, 25, N)),
    Case("eval_vmap", mapped(evaluate, 0), pair((F, 100, N), (EF, 100, 20 - SHRINK_BITS))),
    Case("eq_goldilocks2", mle.partial_lagrange, point(Goldilocks2, 24)),
    Case("eq_vmap", mapped(mle.partial_lagrange, 0), lambda: (elements(EF, size(14), 10),)),
    Case("dot_long", jf.vecdot, pair((EF, size(24) + 1), (EF, size(24) + 1))),
    Case("combine_odd", combine, pair((F, 61, 2 * N + 1), (EF, 61))),
    Case("combine_tall", combine, pair((F, size(24), 6), (EF, size(24)))),
    Case("combine_goldilocks", combine, pair((Goldilocks, 50, N), (Goldilocks2, 50))),
    Case("fix_odd", fix, with_scalar(F, 100, N + 1)),
    Case("fix_short_rows", fix, with_scalar(EF, size(22), 5)),
    Case("fix_goldilocks2", fix, with_scalar(Goldilocks2, 1, size(24))),
    Case("fix_first", mle.fix_first_variable, with_scalar(EF, 3, size(23))),
    Case("fix2_odd", fix_many, with_point(F, 100, N + 1, 2)),
    Case("fix5_ext", fix_many, with_point(EF, 25, N, 5)),
]
