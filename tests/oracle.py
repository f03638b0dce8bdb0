"""Field arithmetic on Python integers, which shares no code with the package, and test helpers."""

import os
import pathlib
import subprocess
import sys

import jax
import numpy as np

import jaxfield as jf
from workloads.catalogue import FIELDS

DATA = pathlib.Path(__file__).parent / "data"
# JAX reports a failed custom call as the first, or from its cached path as the second.
RUN_TIME_ERRORS = jax.errors.JaxRuntimeError, ValueError

PRIMES = [field for field in FIELDS if field.degree == 1]
EXTENSIONS = [field for field in FIELDS if field.degree > 1]
MERSENNE31, BYTE_PRIME = jf.prime_field(2**31 - 1), jf.prime_field(251)
USERS_FIELDS = [
    MERSENNE31,
    BYTE_PRIME,
    jf.prime_field(3),
    jf.extension_field(MERSENNE31, [1, 0, 1]),
    jf.extension_field(BYTE_PRIME, [4, 1, 0, 1]),
    jf.extension_field(jf.Goldilocks, [-1, -1, 0, 1]),
]
PAIRINGS = [(a, b) for a in FIELDS for b in FIELDS if a in (b, b.base) or b is a.base]


def from_canonical(field, values):
    """From uint64 values, coefficients last. Unlike `field()`, it compiles nothing."""
    if field.modulus < 2**32:
        words = ((values << 32) % field.modulus).astype(np.uint32)
    else:
        words = np.ascontiguousarray(values).view(np.uint32)
    planes = tuple(jax.device_put(words[..., w].copy()) for w in range(field.words))
    return jf.FieldArray(field, planes)


def canonical(array):
    """The inverse of `from_canonical`. An unreduced word fails."""
    p, words = array.field.modulus, np.stack([np.asarray(plane) for plane in array.planes], -1)
    stored = words.astype(np.uint64) if p < 2**32 else np.ascontiguousarray(words).view(np.uint64)
    assert (stored < p).all()
    return stored * pow(2, -32, p) % p if p < 2**32 else stored


class Exact:
    """An array of elements as an object array of Python ints, coefficients last."""

    def __init__(self, field, values):
        self.field = field
        self.values = np.asarray(values, dtype=object) % field.modulus

    @staticmethod
    def random(rng, field, shape=()):
        """Uniform, with some of the values at which carries and reductions go wrong."""
        p, shape = field.modulus, (*np.empty(shape, dtype=[]).shape, field.degree)
        values = rng.integers(p, size=shape, dtype=np.uint64)
        edges = [0, 1, p - 1, p - 2, (2**32 - 1) % p, 2**32 % p, -pow(2, -32, p) % p]
        special = rng.choice(np.array(edges, np.uint64), shape)
        return Exact(field, np.where(rng.random(shape) < 0.15, special, values).astype(object))

    @staticmethod
    def of(array):
        return Exact(array.field, canonical(array).astype(object))

    @property
    def shape(self):
        return self.values.shape[:-1]

    @property
    def array(self):
        return from_canonical(self.field, self.values.astype(np.uint64))

    def _with(self, other):
        other = other if isinstance(other, Exact) else Exact(self.field.base, [other])
        return other, max(self.field, other.field, key=lambda field: field.degree)

    def astype(self, field):
        zeros = np.zeros((*self.shape, field.degree - self.field.degree), object)
        return Exact(field, np.concatenate([self.values, zeros], -1))

    def __add__(self, other):
        other, field = self._with(other)
        return Exact(field, self.astype(field).values + other.astype(field).values)

    __radd__ = __add__

    def __neg__(self):
        return Exact(self.field, -self.values)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __mul__(self, other):
        other, field = self._with(other)
        shape, n = np.broadcast_shapes(self.shape, other.shape), field.degree
        product = np.zeros((*shape, 2 * n), object)
        for i in range(self.field.degree):
            product[..., i : i + other.field.degree] += self.values[..., i : i + 1] * other.values
        for k in reversed(range(self.field.degree + other.field.degree - 1 - n)):
            multiple = product[..., k + n : k + n + 1] % field.modulus
            product[..., k : k + n + 1] -= multiple * np.array(field.polynomial, object)
        return Exact(field, product[..., :n])

    def __pow__(self, exponent):
        result = self * 0 + 1
        for bit in bin(exponent % (self.field.order - 1) or abs(exponent))[2:]:
            result = result * result * (self if bit == "1" else 1)
        return result

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        return Exact(self.field, self.values[(*index, slice(None))])

    def moveaxis(self, source, destination):
        rank = len(self.shape)
        return Exact(self.field, np.moveaxis(self.values, source % rank, destination % rank))

    def reshape(self, *shape):
        return Exact(self.field, self.values.reshape(*shape, self.field.degree))

    def sum(self, axis=-1):
        return Exact(self.field, self.values.sum(axis % len(self.shape)))

    def padded(self, length):
        """With zeros after the end of the last axis."""
        zeros = np.zeros((*self.shape[:-1], length - self.shape[-1], self.field.degree), object)
        return Exact(self.field, np.concatenate([self.values, zeros], -2))


def assert_same(actual, expected):
    """Compares stored words, so an unreduced word fails even where its value is right."""
    expected = expected.array if isinstance(expected, Exact) else expected
    assert (actual.field, actual.shape) == (expected.field, expected.shape)
    for ours, theirs in zip(actual.planes, expected.planes, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs), strict=True)


def random_array(rng, field, shape):
    """Quick for large shapes."""
    words = rng.integers(field.modulus, size=(field.degree, *shape), dtype=np.uint64)
    planes = [word >> 32 * w for word in words for w in range(field.coefficient_words)]
    return jf.FieldArray(field, tuple(jax.device_put(p.astype(np.uint32)) for p in planes))


def custom_calls(function, *arguments):
    """The lines of the lowered program that call a kernel."""
    text = jax.jit(function).lower(*arguments).as_text()
    return [line for line in text.splitlines() if "custom_call @jaxfield_" in line]


def assert_gpu_matches_cpu(function, *arguments):
    """For sizes past the reach of Python integers: the two kernels are separate designs."""
    results = []
    for platform in ("cuda", "cpu"):
        placed = jax.device_put(arguments, jax.devices(platform)[0])
        results.append(function(*placed, implementation="ffi"))
    assert_same(*results)


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    root, env = DATA.parent.parent, os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, env=env, cwd=root, timeout=900)


def with_each_word_changed(tree):
    """A batch of copies of `tree`, each with one word changed, and last the tree itself."""
    leaves, structure = jax.tree.flatten(tree)
    ends = np.cumsum([leaf.size for leaf in leaves])
    flips = np.split(np.eye(ends[-1] + 1, dtype=np.uint8), ends, axis=1)
    pairs = zip(leaves, flips, strict=False)
    return structure.unflatten([leaf ^ flip.reshape(-1, *leaf.shape) for leaf, flip in pairs])


def random_arguments(rng, types):
    """For the types of a catalogue entry."""
    return [
        jax.device_put(rng.integers(kind, size=shape, dtype=np.uint32))
        if isinstance(kind, int)
        else random_array(rng, kind, shape)
        for kind, shape in types
    ]


def assert_same_words(a, b):
    """Of any two pytrees."""
    jax.tree.map(lambda x, y: np.testing.assert_array_equal(x, y, strict=True), a, b)
