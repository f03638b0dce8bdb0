"""What defines a field. Every other module builds on this one."""

from __future__ import annotations

import abc
import dataclasses
import functools
from typing import Self

from jaxfield.fields import number_theory


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FieldDescription(abc.ABC):
    """A prime field, or the polynomials over `subfield` modulo a monic `polynomial`.

    There is one instance for each field. The kernels are compiled for those that are built in.
    """

    name: str
    modulus: int
    is_builtin: bool
    subfield: Self | None = None
    polynomial: tuple[int, ...] = (0, 1)  # lowest coefficient first, each in [0, p)

    @abc.abstractmethod
    def _array(self, planes: tuple) -> object:
        """The public array with these planes."""

    @property
    def base(self) -> Self:
        """The prime field: this field itself, or the one that it extends."""
        return self.subfield or self

    @functools.cached_property
    def degree(self) -> int:
        """The number of coefficients in an element."""
        return len(self.polynomial) - 1

    @property
    def non_residue(self) -> int | None:
        """The constant that x^degree equals, or None if it is no constant."""
        return None if any(self.polynomial[1:-1]) else -self.polynomial[0] % self.modulus

    @property
    def generator(self) -> int:
        """The smallest generator of the prime field's multiplicative group."""
        return number_theory.smallest_generator(self.modulus)

    @functools.cached_property
    def coefficient_words(self) -> int:
        """The number of 32-bit words in an element of the prime field."""
        return -(-self.modulus.bit_length() // 32)

    @functools.cached_property
    def words(self) -> int:
        """The number of 32-bit words in an element, and so of planes in an array."""
        return self.degree * self.coefficient_words

    @property
    def order(self) -> int:
        """The number of elements."""
        return self.modulus**self.degree

    @property
    def two_adicity(self) -> int:
        """The largest k such that 2^k divides p - 1."""
        return ((self.modulus - 1) & (1 - self.modulus)).bit_length() - 1

    def __repr__(self) -> str:
        return self.name


def common_field[F: FieldDescription](first: F, *others: F) -> F:
    """The smallest field that holds them all."""
    for field in others:
        if field is first or field is first.subfield:
            continue
        if field.subfield is not first:
            raise TypeError(
                f"cannot mix {first} and {field}: operands must be in one prime field or one "
                "extension of it"
            )
        first = field
    return first
