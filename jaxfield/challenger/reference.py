"""The duplex sponge. Each function takes a sponge, and returns the next one and a result."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields import conversions
from jaxfield.fields.elements import Elements, varying_like, where
from jaxfield.poseidon2.parameters import Parameters
from jaxfield.poseidon2.reference import permute

# The state, and the numbers of pending inputs and of unread outputs. Inputs go straight into the
# state, as observing drops the outputs that they overwrite.
type Sponge = tuple[Elements, jax.Array]

_GRINDING_BATCH = 1024


def start(*, params: Parameters) -> Sponge:
    return Elements.full(params.field, 0, (params.width,)), jnp.zeros(2, np.int32)


def _duplex(state: Elements, inputs: jax.Array, params: Parameters) -> Elements:
    if params.absorbs_length:
        lane = jnp.arange(params.width)
        is_unused = (inputs > 0) & (lane >= inputs) & (lane < params.rate)
        length = jnp.where(lane == params.rate, inputs, 0).astype(np.uint32)
        state = where(is_unused, 0, state) + conversions.from_word(length, params.field)
    return permute(state, params=params)


def exchange(
    sponge: Sponge, inputs: Elements, *, outputs: int, params: Parameters
) -> tuple[Sponge, Elements]:
    """Observes a row of prime-field elements, and then samples a row of them."""

    def duplex_if(condition: jax.Array, state: Elements, counters: jax.Array) -> Sponge:
        fresh = jnp.array([0, params.rate], np.int32)
        state = lax.cond(condition, lambda: _duplex(state, counters[0], params), lambda: state)
        return state, jnp.where(condition, fresh, counters)

    def observe_one(sponge: Sponge, x: Elements) -> tuple[Sponge, None]:
        state, (pending, _) = sponge
        state = where(jnp.arange(params.width) == pending, x, state)
        return duplex_if(
            pending + 1 == params.rate, state, jnp.stack([pending + 1, 0 * pending])
        ), None

    def sample_one(sponge: Sponge, _: None) -> tuple[Sponge, Elements]:
        state, (pending, available) = sponge
        state, counters = duplex_if((pending > 0) | (available == 0), *sponge)
        return (state, counters.at[1].add(-1)), state[counters[1] - 1]

    if inputs.size:
        sponge, _ = lax.scan(observe_one, sponge, inputs)
    return lax.scan(sample_one, sponge, length=outputs) if outputs else (sponge, inputs[:0])


def low_bits(x: Elements, bits: int) -> jax.Array:
    return conversions.canonical_words(x)[0] & np.uint32(2**bits - 1)


def find_witness(sponge: Sponge, *, bits: int, params: Parameters) -> Elements:
    """Observing and sampling once always take one permutation."""
    state, (pending, _) = sponge
    offsets = conversions.from_word(jnp.arange(_GRINDING_BATCH, dtype=np.uint32), params.field)
    batches = min(-(-params.field.modulus // _GRINDING_BATCH), 2**31 - 1)

    def try_batch(
        search: tuple[jax.Array, jax.Array, Elements],
    ) -> tuple[jax.Array, jax.Array, Elements]:
        batch = search[0]
        candidates = conversions.from_word(batch, params.field) * _GRINDING_BATCH + offsets
        states = where(jnp.arange(params.width) == pending, candidates[:, None], state)
        accepted = low_bits(_duplex(states, pending + 1, params)[:, params.rate - 1], bits) == 0
        return batch + 1, accepted.any(), candidates[accepted.argmax()]

    start = jnp.uint32(0), jnp.array(False), Elements.full(params.field, 0)
    return lax.while_loop(
        lambda s: ~s[1] & (s[0] < batches), try_batch, varying_like(start, sponge)
    )[2]
