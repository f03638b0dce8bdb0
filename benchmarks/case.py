"""What a benchmark case is, and the random inputs that cases are made of."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxfield as jf

# A CPU runs every case at a sixteenth of the size.
SHRINK_BITS = 4 if jax.default_backend() == "cpu" else 0


def size(bits: int) -> int:
    """2^bits on a GPU, and less on a CPU."""
    return 1 << (bits - SHRINK_BITS)


@dataclasses.dataclass(frozen=True)
class Case:
    """`function(*inputs(), implementation=...)`. The times are microseconds on an H100."""

    name: str
    function: Callable[..., Any]
    inputs: Callable[[], tuple[Any, ...]]
    target: float | None = None
    peer: tuple[str, float] | None = None  # recorded, not run here
    # Installed peers by name. Each takes the inputs, and gives the call to time.
    live_peers: dict[str, Callable[..., Callable[[], Any]]] = dataclasses.field(
        default_factory=dict
    )
    # For a proof: the timed way to its bytes, and their check, which also gets the inputs.
    to_host: Callable[[Any], Any] | None = None
    check: Callable[..., Any] | None = None
    has_quick_reference: bool = True  # or else the CPU's kernels check a GPU's result


_seeds = np.random.default_rng(0)


def _mix(x: jax.Array) -> jax.Array:
    """The finaliser of MurmurHash3."""
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return x ^ x >> 16


def _hashed_indices(seed: jax.Array, shape: tuple[int, ...], bound: int) -> jax.Array:
    hashed = _mix(_mix(jnp.arange(math.prod(shape), dtype=np.uint32)) + seed).reshape(shape)
    return hashed if bound == 2**32 else hashed % np.uint32(bound)


def words(*shape: int, below: int = 2**32) -> jax.Array:
    """Pseudo-random uint32. Unlike `jax.random`, this compiles in milliseconds."""
    seed = _seeds.integers(2**32, dtype=np.uint32)
    return jax.jit(_hashed_indices, static_argnums=(1, 2))(seed, shape, below)


def elements(field: jf.Field, *shape: int) -> jf.FieldArray:
    """Pseudo-random elements. Words below 2^32 - 1 always make a reduced Goldilocks element."""
    bound = min(field.modulus, 2**32 - 1)
    return jf.FieldArray(field, tuple(words(*shape, below=bound) for _ in range(field.words)))


def of(field: jf.Field, *shape: int, operands: int = 1) -> Callable[[], tuple[jf.FieldArray, ...]]:
    return lambda: tuple(elements(field, *shape) for _ in range(operands))
