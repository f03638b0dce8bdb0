"""The fields, which are also the constructors of their arrays."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield._dispatch import Operation
from jaxfield._integers import as_shape, count, holds_jax_arrays, integer, integer_array, narrowed
from jaxfield._operands import base_elements
from jaxfield._parameters import FieldParameters
from jaxfield.array import FieldArray
from jaxfield.reference import conversions
from jaxfield.reference.elements import Elements
from jaxfield.shapes import stack

_full = Operation(Elements.full)
_from_coefficients = Operation(conversions.from_coefficients)
_from_words = Operation(conversions.from_words)
_random = Operation(conversions.random)


class Field(FieldParameters):
    """A finite field. Call it to make an array.

    A prime field holds the integers mod p, which is its `modulus`, and `generator` generates their
    multiplicative group. An extension holds polynomials over it, with x^degree = non_residue.

    >>> jf.KoalaBear([2, 3]) * 4
    KoalaBear([ 8, 12])
    >>> jf.KoalaBear4([0, 1, 0, 0]) ** 4
    KoalaBear4([3, 0, 0, 0])
    """

    def __call__(self, values: Any, *, small: bool = False) -> FieldArray:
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

    def _stacked(self, values: Any, small: bool) -> FieldArray:
        """A nested list with arrays in it, or one item of such a list."""
        if holds_jax_arrays(values):
            return stack([self._stacked(item, small) for item in values])
        return values if isinstance(values, FieldArray) else self.base(values, small=small)

    @property
    def extension(self) -> Field:
        """The extension of this field's prime field.

        >>> jf.KoalaBear.extension, jf.KoalaBear4.extension
        (KoalaBear4, KoalaBear4)
        """
        return _EXTENSIONS[self.base]

    def zeros(self, shape: Any = ()) -> FieldArray:
        """An array of zeros.

        >>> jf.KoalaBear.zeros(3)
        KoalaBear([0, 0, 0])
        """
        return _full(field=self, value=0, shape=as_shape(shape))

    def ones(self, shape: Any = ()) -> FieldArray:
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

    def random(self, key: jax.Array, shape: Any = ()) -> FieldArray:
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

    def from_bytes(self, data: Any, shape: Any = None) -> FieldArray:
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

    def from_words(self, words: Any) -> FieldArray:
        """The inverse of `FieldArray.to_words`. Words that are p or more are reduced.

        The words are 32-bit, signed or not. For the 64-bit fields, an array of a 64-bit dtype holds
        whole coefficients instead.

        >>> jf.KoalaBear.from_words([0, 2**32 % jf.KoalaBear.modulus])
        KoalaBear([0, 1])
        """
        if isinstance(words, FieldArray):
            raise TypeError(f"expected packed words, got {words.field} elements")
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

    def __reduce__(self) -> str:
        return self.name


_EXTENSIONS: dict[Field, Field] = {}


def _prime_and_extension(
    name: str, modulus: int, *, generator: int, degree: int, non_residue: int
) -> tuple[Field, Field]:
    base = Field(name, modulus, generator)
    _EXTENSIONS[base] = Field(f"{name}{degree}", modulus, generator, base, degree, non_residue)
    return base, base.extension


KoalaBear, KoalaBear4 = _prime_and_extension(
    "KoalaBear", 2**31 - 2**24 + 1, generator=3, degree=4, non_residue=3
)
BabyBear, BabyBear4 = _prime_and_extension(
    "BabyBear", 2**31 - 2**27 + 1, generator=31, degree=4, non_residue=11
)
Goldilocks, Goldilocks2 = _prime_and_extension(
    "Goldilocks", 2**64 - 2**32 + 1, generator=7, degree=2, non_residue=7
)
