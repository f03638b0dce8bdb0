"""Poseidon2 (Grassi, Khovratovich and Schofnegger, 2023)."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp
from jax import lax

from jaxfield.arrays.elementwise.reference import small_power
from jaxfield.arrays.reductions.reference import sum, vecdot
from jaxfield.fields.conversions import flat_coefficients
from jaxfield.fields.elements import Elements, concatenate, where
from jaxfield.poseidon2.parameters import Parameters

MAT4 = [[2, 3, 1, 1], [1, 2, 3, 1], [1, 1, 2, 3], [3, 1, 1, 2]]


def _external_layer(state: Elements) -> Elements:
    """MAT4 on each group of four lanes; then each lane gains the sum of its place in all groups."""
    groups = state.reshape(*state.shape[:-1], state.shape[-1] // 4, 1, 4)
    mixed = vecdot(groups, Elements.constant(state.field, MAT4))
    return (mixed + sum(mixed, axes=(mixed.ndim - 2,))[..., None, :]).reshape(state.shape)


@functools.partial(jax.jit, static_argnames="params")  # traced once for each shape
def permute(state: Elements, *, params: Parameters) -> Elements:
    constant = functools.partial(Elements.constant, state.field)
    sbox = functools.partial(small_power, exponent=params.sbox_degree)

    def full_round(state: Elements, constants: Elements) -> tuple[Elements, None]:
        return _external_layer(sbox(state + constants)), None

    def partial_round(state: Elements, offset: Elements) -> tuple[Elements, None]:
        state = where(jnp.arange(params.width) == 0, sbox(state[..., :1] + offset), state)
        total = sum(state, axes=(state.ndim - 1,))[..., None]
        return (total + state * constant(params.internal_diagonal)) * params.internal_scale, None

    state, _ = lax.scan(full_round, _external_layer(state), constant(params.initial_constants))
    state, _ = lax.scan(partial_round, state, constant(params.partial_constants))
    return lax.scan(full_round, state, constant(params.final_constants))[0]


def hash(rows: Elements, *, params: Parameters) -> Elements:
    inputs, rate = flat_coefficients(rows), params.rate
    *batch, length = inputs.shape
    chunks = -(-length // rate)
    unused = Elements.full(inputs.field, 0, (*batch, chunks * rate - length))
    in_chunks = concatenate([inputs, unused]).reshape(*batch, chunks, rate).moveaxis(-2, 0)
    is_input = jnp.arange(chunks * rate).reshape(chunks, rate) < length

    def absorb(state: Elements, chunk: tuple[jax.Array, Elements]) -> tuple[Elements, None]:
        first_lanes = where(*chunk, state[..., :rate])
        return permute(concatenate([first_lanes, state[..., rate:]]), params=params), None

    zeros = Elements.full(inputs.field, 0, (*batch, params.width)).varying_like(inputs)
    return lax.scan(absorb, zeros, (is_input, in_chunks))[0][..., :rate]
