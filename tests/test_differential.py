"""Kernels against the reference, on random fields, shapes, axes and transformations.

JAXFIELD_ROUNDS sets how many draws each function gets, and JAXFIELD_SEED which ones.
"""

import functools
import inspect
import os
import zlib

import jax
import numpy as np
import pytest

import jaxfield as jf
from tests.oracle import PAIRINGS, assert_same_words, random_arguments, random_array
from workloads.catalogue import ENTRIES

ROUNDS, SEED = int(os.environ.get("JAXFIELD_ROUNDS", 1)), int(os.environ.get("JAXFIELD_SEED", 0))

# They have no kernel, and have tests of their own.
NO_ARITHMETIC = {"broadcast_to", "concatenate", "flip", "pad", "roll", "stack", "take", "where"}
NO_ARITHMETIC |= {"export", "psum", "prime_field", "extension_field"}
NO_ARITHMETIC |= {
    f"mle.{name}"
    for name in ("num_non_zero_entries", "num_polynomials", "num_variables", "to_host")
}
# Protocols, which are built from the others.
NO_ARITHMETIC |= {f"{name}.{x}" for name in ("fri", "stark") for x in getattr(jf, name).__all__}
NO_ARITHMETIC |= {f"merkle.{name}_mixed" for name in ("commit", "open", "verify")}


def generator(*keys):
    return np.random.default_rng([SEED, zlib.crc32(repr(keys).encode())])


def draw_length(rng, entry):
    bits = int(rng.integers(1, 13))
    if entry.power_of_two:
        return 1 << bits
    if rng.integers(2):
        return (1 << bits) + int(rng.integers(-1, 2))
    return int(rng.integers(1, 1 << bits))


def transformed(rng, function, draw):
    """Two ways to the same result: through a transformation, and by plain calls."""
    kind = rng.choice(["eager", "jit", "donation", "vmap", "scan"])
    first = draw()
    if kind in ("eager", "jit", "donation"):
        donated = range(len(first)) if kind == "donation" else ()
        run = function if kind == "eager" else jax.jit(function, donate_argnums=donated)
        return [first], lambda: [run(*jax.tree.map(jax.numpy.copy, first))]
    mapped = rng.integers(2, size=len(first)).astype(bool)
    mapped[rng.integers(len(first))] = True
    second = [
        new if is_mapped else old for old, new, is_mapped in zip(first, draw(), mapped, strict=True)
    ]
    axis = int(rng.choice([0, -1])) if kind == "vmap" else 0
    stacked = jax.tree.map(lambda *planes: np.stack(planes, axis), first, second)
    varying = [x for x, is_mapped in zip(stacked, mapped, strict=True) if is_mapped]

    def one(*own):
        own = iter(own)
        return function(
            *(next(own) if is_mapped else x for x, is_mapped in zip(first, mapped, strict=True))
        )

    def run():
        both = (
            jax.vmap(one, axis)(*varying)
            if kind == "vmap"
            else jax.lax.map(lambda xs: one(*xs), varying)
        )
        return [jax.tree.map(lambda x, i=i: np.asarray(x)[i], both) for i in range(2)]

    return [first, second], run


@pytest.mark.filterwarnings("ignore:Some donated buffers")
@pytest.mark.parametrize("round_", range(ROUNDS))
@pytest.mark.parametrize("name", ENTRIES)
def test_every_function(name, round_, device):
    rng, entry = generator(name, round_), ENTRIES[name]
    batch = tuple(rng.integers(1, 5, size=rng.integers(3)).tolist())
    types = entry.types(*PAIRINGS[rng.integers(len(PAIRINGS))], batch, draw_length(rng, entry))
    kernel = functools.partial(entry.function, implementation="ffi")
    calls, run = transformed(rng, kernel, lambda: random_arguments(rng, types))
    assert_same_words(
        run(), [entry.function(*arguments, implementation="reference") for arguments in calls]
    )


@pytest.mark.parametrize("round_", range(2 * ROUNDS))
@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod", "vecdot", "swapaxes"])
def test_every_axis(name, round_, device):
    rng = generator(name, round_)
    shape = tuple(int(2 ** rng.uniform(0, 6)) for _ in range(rng.integers(2, 5)))
    (A, B), axis = PAIRINGS[rng.integers(len(PAIRINGS))], int(rng.integers(1, len(shape)))
    others = {"vecdot": [random_array(rng, B, shape)], "swapaxes": [axis - 1]}.get(name, [])
    function = functools.partial(getattr(jf, name), random_array(rng, A, shape), *others, axis)
    assert_same_words(function(implementation="ffi"), function(implementation="reference"))


def test_the_catalogue_has_every_public_function():
    modules = {"": jf} | {
        f"{name}.": x for name in jf.__all__ if inspect.ismodule(x := getattr(jf, name))
    }
    public = {
        prefix + name
        for prefix, module in modules.items()
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    assert public - NO_ARITHMETIC <= {part for name in ENTRIES for part in name.split()}
