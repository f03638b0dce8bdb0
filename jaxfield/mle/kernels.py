"""The kernels of `jaxfield.mle`."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.reductions.kernels import dot_rows, sum_over_shards
from jaxfield.fields.description import FieldDescription, common_field
from jaxfield.fields.elements import Elements
from jaxfield.mle import reference
from jaxfield.mle.reference import append_zeros
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import MeshAxes, Split, gather


@kernel_of(reference.partial_lagrange)
def partial_lagrange(point: Elements) -> Elements:
    return call("partial_lagrange", [(point, 1)], [(point.field, (1 << point.shape[0],))])[0]


@kernel_of(reference.partial_geq)
def partial_geq(threshold: jax.Array, *, field: FieldDescription, num_variables: int) -> Elements:
    return call("partial_geq", [(threshold, 1)], [(field, (1 << num_variables,))])[0]


@kernel_of(reference.eq)
def eq(a: Elements, b: Elements) -> Elements:
    field = common_field(a.field, b.field)
    return call("eq", [(a.astype(field), 1), (b.astype(field), 1)], [(field, ())])[0]


@kernel_of(reference.fix_last_variables)
def fix_last_variables(mle: Elements, point: Elements, *, monomial: bool = False) -> Elements:
    variables = point.shape[-1]
    length = -(-mle.shape[-1] >> variables)

    def from_shards(mesh_axes: MeshAxes, shard: Elements, point: Elements) -> list[Elements]:
        """Each device binds what lies within its shard, and all bind the rest."""
        shard_length, shards = shard.shape[0], lax.axis_size(mesh_axes)
        bits = min((shard_length - 1).bit_length(), variables)
        bind_last = functools.partial(fix_last_variables.kernel, monomial=monomial)
        if shard_length == 1 << bits:
            partly_bound = gather(bind_last(shard, point[variables - bits :])[0], mesh_axes)
        else:  # the shard lies somewhere in a window of aligned blocks
            index = lax.axis_index(mesh_axes)
            block, offset = jnp.array(
                [divmod(s * shard_length, 1 << bits) for s in range(shards)], np.int32
            )[index]
            window = _placed(shard, offset, shard_length + (1 << bits))
            bound, blocks = (
                bind_last(window, point[variables - bits :]),
                -(-shard_length * shards >> bits),
            )
            partly_bound = sum_over_shards(
                _placed(bound, block, blocks + bound.size)[:blocks], mesh_axes
            )
        return [bind_last(partly_bound, point[: variables - bits])]

    if length == 1:
        split = Split([0, None], [None], from_shards)
    else:
        split = Split(
            [0, None], [0], allows=lambda shard_length: shard_length % (1 << variables) == 0
        )
    result = common_field(mle.field, point.field), (length,)
    operands = [(mle, 1), (point, 1)]
    return call("fix_last_variables", operands, [result], [split], monomial=monomial)[0]


def _placed(x: Elements, offset: jax.Array, length: int) -> Elements:
    zeros = Elements.full(x.field, 0, (length,))
    return zeros._map(lambda row, plane: lax.dynamic_update_slice(row, plane, [offset]), x)


@kernel_of(reference.evaluate)
def evaluate(mle: Elements, point: Elements, *, zeros: int) -> Elements:
    if mle.shape[-1] == 0:
        return Elements.full(common_field(mle.field, point.field), 0, mle.shape[:-1])
    return fix_last_variables.kernel(mle, append_zeros(point, zeros)).reshape(mle.shape[:-1])


@kernel_of(reference.eval_at_eq)
def eval_at_eq(mle: Elements, eq: Elements) -> Elements:
    return dot_rows(mle, eq)


@kernel_of(reference.bind)
def bind(
    mle: Elements,
    scalar: Elements,
    padding: Elements | None,
    *,
    pairs: int,
    neighbours: bool,
    interpolate: bool,
) -> Elements:
    result = common_field(mle.field, scalar.field), (pairs,)
    fill = [] if padding is None else [(padding.astype(mle.field), 0)]
    split = Split(
        [0, None, None][: 2 + len(fill)], [0], allows=lambda shard_length: shard_length % 2 == 0
    )
    return call(
        "bind",
        [(mle, 1), (scalar, 0), *fill],
        [result],
        [split] * neighbours,
        neighbours=neighbours,
        interpolate=interpolate,
    )[0]
