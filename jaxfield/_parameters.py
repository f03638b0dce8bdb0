"""What defines a field. Every other module builds on this one."""

from __future__ import annotations

import dataclasses
import functools
from typing import Self


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FieldParameters:
    """A prime field, or the extension of `subfield` by x^degree = non_residue."""

    name: str
    modulus: int
    generator: int
    subfield: Self | None = None
    degree: int = 1
    non_residue: int = 0

    @property
    def base(self) -> Self:
        """The prime field: this field itself, or the one that it extends."""
        return self.subfield or self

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


def common_field[F: FieldParameters](first: F, *others: F) -> F:
    """The smallest field that holds them all."""
    for field in others:
        if field is first:
            continue
        if field.base is not first.base:
            raise TypeError(
                f"cannot mix {first} and {field}: operands must be in one prime field or its "
                "extension"
            )
        first = max(first, field, key=lambda candidate: candidate.degree)
    return first
