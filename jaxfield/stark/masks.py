"""Secret random elements, from ChaCha20 (RFC 8439) under a key from the operating system."""

from __future__ import annotations

import functools
import math
import secrets

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.field import Field
from jaxfield.fields.conversions import from_limbs
from jaxfield.fields.planes import Shape
from jaxfield.runtime.operation import Operation

# Each has a key of its own.
KINDS = ("trace rows", "trace columns", "quotient", "quotient columns", "random polynomial")
KINDS += ("trace salts", "quotient salts", "random salts", "fold salts")  # type: ignore[assignment]
_WORDS = 4  # for each element, which leaves a bias below 2^-64

_from_limbs = Operation(from_limbs)


def fresh_keys(inputs: object) -> jax.Array:
    """Drawn each time that the program runs, and under `vmap` for each of the batch's `inputs`."""

    def draw(_: object) -> np.ndarray:
        return np.frombuffer(secrets.token_bytes(32 * len(KINDS)), np.uint32).reshape(-1, 8)

    zero = sum(0 * x[(0,) * x.ndim] for x in jax.tree.leaves(inputs) if x.size)
    return io_callback(draw, jax.ShapeDtypeStruct((len(KINDS), 8), np.uint32), zero)


@functools.partial(jax.jit, static_argnums=2)
def keystream(key: jax.Array, nonce: jax.Array, blocks: int) -> jax.Array:
    """`[blocks, 16]` words, from block 0 on."""
    first = jnp.concatenate(
        [np.frombuffer(b"expand 32-byte k", np.uint32), key, np.zeros(1, np.uint32), nonce]
    )
    start = (
        jnp.broadcast_to(first[:, None], (16, blocks))
        .at[12]
        .set(jnp.arange(blocks, dtype=np.uint32))
    )

    def half_round(turn: int, state: list[jax.Array]) -> list[jax.Array]:
        a, b, c, d = state
        for first_bits, second_bits in ((16, 12), (8, 7)):
            a += b
            d = (d ^ a) << first_bits | (d ^ a) >> 32 - first_bits
            c += d
            b = (b ^ c) << second_bits | (b ^ c) >> 32 - second_bits
        return [jnp.roll(x, turn * k, 0) for k, x in enumerate((a, b, c, d))]

    rows = jax.lax.fori_loop(
        0, 10, lambda _, x: half_round(1, half_round(-1, x)), jnp.split(start, 4)
    )
    return (jnp.concatenate(rows) + start).T


class Masks:
    """Serves one proof. Each draw has a nonce of its own."""

    def __init__(self, field: Field, keys: jax.Array) -> None:
        self._field, self._keys, self._draws = field, keys, 0

    def draw(self, kind: str, shape: Shape) -> FieldArray:
        self._draws += 1
        size, nonce = math.prod(shape) * _WORDS, np.array([self._draws, 0, 0], np.uint32)
        if size > 16 << 32:
            raise ValueError(f"a mask of shape {shape} is past ChaCha20's counter")
        words = keystream(self._keys[KINDS.index(kind)], nonce, -(-size // 16)).ravel()[:size]
        return _from_limbs(words.reshape(*shape, _WORDS), field=self._field, signed=False)
