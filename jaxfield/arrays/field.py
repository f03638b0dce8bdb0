"""The fields, which are also the constructors of their arrays."""

from __future__ import annotations

import importlib.resources
import json
import math
from collections.abc import Buffer, Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import Integers, holds_jax_arrays, integer_array, narrowed
from jaxfield.arrays.operands import base_elements, field_operands, stack_if_elements, stacked
from jaxfield.fields import conversions, number_theory
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements
from jaxfield.runtime.operation import Operation
from jaxfield.runtime.sizes import ShapeLike, as_shape, count, integer

MAX_DEGREE = 16

_full = Operation(Elements.full)
_from_coefficients = Operation(conversions.from_coefficients)
_from_words = Operation(conversions.from_words)
_random = Operation(conversions.random)


class Field(FieldDescription):
    """A finite field. Call it to make an array.

    A prime field holds the integers mod p, which is its `modulus`, and `generator` generates their
    multiplicative group. An extension holds polynomials over it, modulo its `polynomial`.

    >>> jf.KoalaBear([2, 3]) * 4
    KoalaBear([ 8, 12])
    >>> jf.KoalaBear4([0, 1, 0, 0]) ** 4
    KoalaBear4([3, 0, 0, 0])
    """

    def __call__(self, values: Values, *, small: bool = False) -> FieldArray:
        """Integers of any sign and size, reduced mod p.

        For an extension, the last axis holds the coefficients, x^0 first; a lone integer is
        embedded. With `jax_enable_x64` off, the 64-bit fields take a 32-bit JAX array only if
        `small` confirms that JAX has not cut its values short.

        >>> jf.BabyBear([-1, 2**70])
        BabyBear([2013265920,  527923355])
        >>> jf.Goldilocks2([[1, 2], [3, 4]]).shape
        (2,)
        """
        if holds_jax_arrays(values):
            values = self._stacked(values, small)
        if isinstance(values, FieldArray):
            if values.field is self:
                return values
            if values.field is not self.base:
                raise TypeError(f"cannot read {values.field} elements as {self} elements")
            elements = values
        else:
            elements = base_elements(self.base, values, small=small)
            with jax.ensure_compile_time_eval():  # constants stay concrete, and so can be checked
                elements = elements._map(jnp.asarray)
        if self.degree == 1 or not elements.shape:
            return elements.astype(self)
        if elements.shape[-1] != self.degree:
            raise ValueError(
                f"the last axis must hold the {self.degree} coefficients of a {self} element, got "
                f"shape {elements.shape}. To embed, use {self.base}(values).astype({self})."
            )
        return _from_coefficients(elements, field=self)

    def _stacked(self, values: Values, small: bool) -> FieldArray:
        """A nested list with arrays in it, or one item of such a list."""
        if holds_jax_arrays(values):
            return stacked(field_operands(*(self._stacked(item, small) for item in values)), 0)
        return values if isinstance(values, FieldArray) else self.base(values, small=small)

    def _array(self, planes: tuple) -> FieldArray:
        return FieldArray(self, planes)

    @property
    def extension(self) -> Field:
        """The usual extension of a built-in prime field. An extension gives itself.

        >>> jf.KoalaBear.extension, jf.KoalaBear5.extension
        (KoalaBear4, KoalaBear5)
        """
        if self.degree == 1 and not self.is_builtin:
            raise TypeError(f"{self} has no usual extension. Make one with jf.extension_field.")
        return self if self.degree > 1 else next(x for x in BUILTIN.values() if x.subfield is self)

    def zeros(self, shape: ShapeLike = ()) -> FieldArray:
        """An array of zeros.

        >>> jf.KoalaBear.zeros(3)
        KoalaBear([0, 0, 0])
        """
        return _full(field=self, value=0, shape=as_shape(shape))

    def ones(self, shape: ShapeLike = ()) -> FieldArray:
        """An array of ones.

        >>> jf.KoalaBear4.ones()
        KoalaBear4([1, 0, 0, 0])
        """
        return _full(field=self, value=1, shape=as_shape(shape))

    def arange(self, n: int) -> FieldArray:
        """0, 1, ..., n - 1, for n up to 2^32.

        >>> jf.KoalaBear.arange(4)
        KoalaBear([0, 1, 2, 3])
        """
        indices = jax.lax.iota(np.uint32, count("n", n, 2**32))
        return self.base(indices, small=True).astype(self)

    def random(self, key: jax.Array, shape: ShapeLike = ()) -> FieldArray:
        """Uniform elements from a `jax.random` key, which is not a cryptographic generator.

        >>> jf.KoalaBear.random(jax.random.key(0), (2, 3)).shape
        (2, 3)
        """
        return _random(key, field=self, shape=as_shape(shape))

    def root_of_unity(self, n: int) -> FieldArray:
        """generator^((p - 1) / n), the root of order n that Plonky3, SP1 and boojum use.

        >>> jf.KoalaBear.root_of_unity(8)
        KoalaBear(1748172362)
        """
        n = integer("n", n)
        if n < 1 or (self.modulus - 1) % n:
            raise ValueError(
                f"{self.base} has no root of unity of order {n}: the order must divide p - 1, "
                f"so a power of two can be at most 2^{self.two_adicity}"
            )
        return self(pow(self.generator, (self.modulus - 1) // n, self.modulus))

    def from_bytes(self, data: Buffer, shape: ShapeLike | None = None) -> FieldArray:
        """The inverse of `FieldArray.to_bytes`; one row if there is no `shape`.

        A word that is p or more is refused, so every array has just one encoding.

        >>> jf.KoalaBear.from_bytes(bytes([1, 0, 0, 0, 2, 1, 0, 0]))
        KoalaBear([  1, 258])
        """
        view = memoryview(data)
        size = 4 * self.words
        shape = (view.nbytes // size,) if shape is None else as_shape(shape)
        if view.nbytes != size * math.prod(shape):
            raise ValueError(
                f"{self} elements of shape {shape} end at byte {size * math.prod(shape)}, "
                f"but the data has {view.nbytes} bytes"
            )
        flat = view if view.c_contiguous else view.tobytes()
        words = np.frombuffer(flat, f"<u{4 * self.coefficient_words}")
        if words.size and words.max() >= self.modulus:
            position = int(np.argmax(words >= self.modulus))
            raise ValueError(
                f"word {position} (byte {position * words.itemsize}) is {words[position]}, "
                f"which is not below the {self.base} modulus {self.modulus}"
            )
        return self(words.reshape(shape if self.degree == 1 else (*shape, self.degree)))

    def from_words(self, words: Integers) -> FieldArray:
        """The inverse of `FieldArray.to_words`. Words that are p or more are reduced.

        The words are 32-bit, signed or not. For the 64-bit fields, an array of a 64-bit dtype holds
        whole coefficients instead.

        >>> jf.KoalaBear.from_words([0, 2**32 % jf.KoalaBear.modulus])
        KoalaBear([0, 1])
        """
        if isinstance(given := stack_if_elements(words), FieldArray):
            raise TypeError(f"expected packed words, got {given.field} elements")
        array = integer_array(words)
        wide = self.coefficient_words == 2 and hasattr(words, "dtype")
        if wide and array.dtype.kind in "iu" and array.dtype.itemsize == 8:
            array = array[..., None] if self.degree == 1 else array
        elif isinstance(array, np.ndarray):
            array = array if array.dtype == np.int32 else narrowed(array, np.dtype(np.uint32))
        elif array.dtype.itemsize != 4:
            raise TypeError(f"packed {self} words must be uint32, got a JAX array of {array.dtype}")
        words = (array.copy() if isinstance(array, np.ndarray) else array).view(np.uint32)
        if self.words > 1 and words.shape[-1:] != (self.words,):
            raise ValueError(
                f"the last axis must hold the {self.words} 32-bit words of a {self} element, "
                f"got {array.dtype} of shape {array.shape}"
            )
        return _from_words(words, field=self)

    def __reduce__(self) -> tuple[Callable[..., Field], tuple]:
        if self.degree == 1:
            return prime_field, (self.modulus,)
        return extension_field, (self.base, self.polynomial)


def _builtin() -> Iterator[Field]:
    text = importlib.resources.files("jaxfield.fields").joinpath("builtin.json").read_text()
    for name, prime in json.loads(text).items():
        p = prime["modulus"]
        yield (base := Field(name, p, True))
        for f in prime["extensions"]:
            yield Field(f"{name}{len(f) - 1}", p, True, base, tuple(c % p for c in f))


BUILTIN = {field.name: field for field in _builtin()}
_KNOWN = {(field.modulus, field.polynomial): field for field in BUILTIN.values()}


def prime_field(p: int) -> Field:
    """The integers modulo an odd prime below 2^31. A known prime gives the built-in field.

    >>> jf.prime_field(251)([250, 251]) + 3
    GF(251)([2, 3])
    >>> jf.prime_field(2**31 - 2**24 + 1)
    KoalaBear
    """
    p = integer("p", p)
    if (key := (p, (0, 1))) in _KNOWN:
        return _KNOWN[key]
    if not 3 <= p < 2**31:
        raise ValueError(f"p must be an odd prime below 2^31, got {p}")
    if (factor := number_theory.prime_factors(p)[0]) < p:
        raise ValueError(f"{p} is not prime: {factor} divides it")
    return _KNOWN.setdefault(key, Field(f"GF({p})", p, False))


def extension_field(base: Field, coefficients: Integers) -> Field:
    """The polynomials over a prime field, modulo a monic irreducible one of degree 2 to 16.

    Its lowest coefficient comes first. A known polynomial gives the built-in field.

    >>> complex_numbers = jf.extension_field(jf.prime_field(2**31 - 1), [1, 0, 1])
    >>> bool(complex_numbers([0, 1]) ** 2 == -1)
    True
    """
    if not isinstance(base, Field) or base.degree > 1:
        raise TypeError(f"an extension is made over a prime field, got {base!r}")
    p, given = base.modulus, np.asarray(integer_array(coefficients, base.modulus))
    if given.ndim != 1 or not 2 <= given.size - 1 <= MAX_DEGREE:
        raise ValueError(f"it takes 3 to {MAX_DEGREE + 1} coefficients, got shape {given.shape}")
    f = tuple(int(c) % p for c in given)
    if (p, f) in _KNOWN:
        return _KNOWN[p, f]
    if f[-1] != 1:
        raise ValueError(f"the polynomial must be monic, but its last coefficient is {f[-1]}")
    if not number_theory.is_irreducible(f, p):
        raise ValueError(f"{_as_text(f, p)} is reducible over {base}, so it gives no field")
    return _KNOWN.setdefault((p, f), Field(f"{base}[{_as_text(f, p)}]", p, False, base, f))


def _as_text(f: tuple[int, ...], p: int) -> str:
    text = ""
    for i, c in reversed([*enumerate(f)]):
        size, power = min(c, p - c), ["", "x", f"x^{i}"][min(i, 2)]
        if c:
            text += f" {'+' if size == c else '-'} {'' if size == 1 and i else size}{power}"
    return text.removeprefix(" + ")


# Pickles name these two by their public place.
prime_field.__module__ = extension_field.__module__ = "jaxfield"
