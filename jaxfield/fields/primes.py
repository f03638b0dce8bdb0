"""Arithmetic modulo a prime on 32-bit words, whatever the setting of `jax_enable_x64`."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

# The stored words of elements of a prime field, low word first, all of one shape.
Residue = tuple[jax.Array, ...]

WORD_MASK = 2**32 - 1


@dataclasses.dataclass(frozen=True)
class Montgomery:
    """A prime below 2^31. The element x is stored as x * 2^32 mod p."""

    p: int

    def encode(self, integers: Any) -> tuple[Any, ...]:
        """The stored words of a Python int, or of an object array of them."""
        return ((integers << 32) % self.p,)

    def canonical(self, a: Residue) -> Residue:
        """The words of the integer in [0, p) that `a` stands for."""
        return self.multiply(a, (jnp.ones_like(a[0]),))

    def from_word(self, word: jax.Array) -> Residue:
        """Any 32-bit integer as an element."""
        return self.multiply((word,), (jnp.full_like(word, 2**64 % self.p),))

    def reduce(self, words: Residue) -> Residue:
        """Stored words that may be p or more, fully reduced."""
        return (words[0] % np.uint32(self.p),)

    def add(self, a: Residue, b: Residue) -> Residue:
        # The wrong candidate is the larger one: it is at least p, or has wrapped round.
        total = a[0] + b[0]
        return (jnp.minimum(total, total - np.uint32(self.p)),)

    def subtract(self, a: Residue, b: Residue) -> Residue:
        difference = a[0] - b[0]
        return (jnp.minimum(difference, difference + np.uint32(self.p)),)

    def multiply(self, a: Residue, b: Residue) -> Residue:
        # m * p has the same low word as a * b, so their high words differ by a * b / 2^32.
        m = a[0] * b[0] * np.uint32(pow(self.p, -1, 2**32))
        return self.subtract((_high_word(a[0], b[0]),), (_high_word(m, np.uint32(self.p)),))


class Goldilocks:
    """p = 2^64 - 2^32 + 1. Elements are stored as they are."""

    p = 2**64 - 2**32 + 1

    def encode(self, integers: Any) -> tuple[Any, ...]:
        residues = integers % self.p
        return residues & WORD_MASK, residues >> 32

    def canonical(self, a: Residue) -> Residue:
        return a

    def from_word(self, word: jax.Array) -> Residue:
        return word, jnp.zeros_like(word)

    def reduce(self, words: Residue) -> Residue:
        return self.add(words, self.from_word(jnp.zeros_like(words[0])))

    def add(self, a: Residue, b: Residue) -> Residue:
        negated, _ = _subtract_64((np.uint32(1), np.uint32(WORD_MASK)), b)
        return self.subtract(a, negated)

    def subtract(self, a: Residue, b: Residue) -> Residue:
        # A borrow has added 2^64, which is p plus 2^32 - 1.
        difference, borrow = _subtract_64(a, b)
        excess = jnp.where(borrow, np.uint32(WORD_MASK), np.uint32(0))
        return _subtract_64(difference, (excess, np.uint32(0)))[0]

    def multiply(self, a: Residue, b: Residue) -> Residue:
        w0, carry = _multiply_add(a[0], b[0])
        middle, top = _multiply_add(a[1], b[0], carry)
        w1, carry = _multiply_add(a[0], b[1], middle)
        w2, w3 = _multiply_add(a[1], b[1], top, carry)
        # 2^64 = 2^32 - 1 and 2^96 = -1. The last sum is below 2p, so `add` reduces it fully.
        w2_folded, _ = _subtract_64((np.uint32(0), w2), self.from_word(w2))
        return self.add(self.subtract((w0, w1), self.from_word(w3)), w2_folded)


def _high_word(a: jax.Array, b: Any) -> jax.Array:
    """Of a * b. XLA fails to compile `lax.mulhi` in some programs for several devices."""
    with jax.enable_x64(True):
        return (a.astype(np.uint64) * b.astype(np.uint64) >> np.uint64(32)).astype(np.uint32)


def _subtract_64(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Residue, jax.Array]:
    """a - b mod 2^64, and whether a < b."""
    low_borrow = a[0] < b[0]
    difference = a[0] - b[0], a[1] - b[1] - low_borrow.astype(np.uint32)
    return difference, jnp.where(a[1] == b[1], low_borrow, a[1] < b[1])


def _multiply_add(a: jax.Array, b: jax.Array, *addends: jax.Array) -> Residue:
    """The two words of a * b plus up to two more words, which always fits."""
    low, high = a * b, _high_word(a, b)
    for addend in addends:
        low = low + addend
        high = high + (low < addend).astype(np.uint32)
    return low, high


@functools.cache
def arithmetic_modulo(p: int) -> Montgomery | Goldilocks:
    return Goldilocks() if p == Goldilocks.p else Montgomery(p)
