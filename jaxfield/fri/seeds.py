"""The seed that each layer of Plonky3's transcript begins with. It binds the layer's steps."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from Crypto.Hash import keccak

from jaxfield.arrays.field import Field


def _keccak(text: str) -> bytes:
    return keccak.new(data=text.encode(), digest_bits=256).digest()


def _type_of(field: Field) -> str:
    p, identity = field.modulus, "p3-scalar-basis-v1"
    if field.degree > 1:
        constant, *others = (c - p * (c > p // 2) for c in field.polynomial)
        powers = [f"X^{k}" for k, c in enumerate(others, 1) if c]  # each has the coefficient 1
        identity = f"p3-power-basis-v1:{'+'.join(powers[::-1])}{constant:+}"
    return f"Algebra({p}^{field.degree};{_keccak(identity).hex()})"


class Steps:
    """A description of what a layer observes and samples, in order."""

    def __init__(self, challenge_field: Field) -> None:
        self._field = challenge_field
        self._base, self._extension = _type_of(challenge_field.base), _type_of(challenge_field)
        self._lines: list[str] = []

    def _add(self, kind: str, label: str, length: int | str, type_: str) -> None:
        shown = length if isinstance(length, str) else f"Fixed({length})"
        self._lines.append(f"{kind} {len(label)} {label} {shown} {type_}")

    def cap(self, label: str) -> None:
        self._add("Atomic Message", label, "Scalar", "Opaque")

    def values(self, label: str, length: int | str = "Scalar") -> None:
        self._add("Atomic Message", label, length, self._extension)

    def public(self, length: int) -> None:
        self._add("Atomic Public", "public_values", length, self._base)

    def challenge(self, label: str) -> None:
        self._add("Atomic Challenge", label, "Scalar", self._extension)

    def grind(self, label: str, bits: int, *, even_if_empty: bool = False) -> None:
        if bits or even_if_empty:
            self._add("Atomic Pow", label, bits, self._base)

    def indices(self, count: int, bits: int) -> None:
        self._add("Atomic Challenge", "query_indices", count, f"Bits({bits})")

    def inner_protocol(self, label: str) -> None:
        for kind in ("Begin Protocol", "End Protocol"):
            self._add(kind, label, "None", "Marker")

    def seed(self, name: str, numbers: Sequence[int]) -> list[int]:
        """As prime-field elements: the number of its bytes, and then a few bytes in each."""
        digits = len(str(len(self._lines) - 1))
        text = f"Plonky3 Fiat-Shamir Transcript ({len(self._lines)} interactions)\n"
        text += "".join(f"{i:0{digits}} {line}\n" for i, line in enumerate(self._lines))
        data = struct.pack(
            ">B62sB32sI", 1, name.encode(), len(name), _keccak(text), 12 * len(numbers)
        )
        data += b"".join(struct.pack(">IQ", 8, number) for number in numbers) + b"\x80"
        size = (self._field.modulus.bit_length() - 1) // 8
        chunks = (data[k : k + size] for k in range(0, len(data), size))
        return [len(data), *(int.from_bytes(chunk, "little") for chunk in chunks)]
