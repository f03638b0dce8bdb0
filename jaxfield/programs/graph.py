"""The operations that a function performs on one row, each recorded once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

MAX_STEPS = 2**20

LEAVES = ("column", "scalar", "constant")
POLYNOMIAL = ("add", "subtract", "multiply")
BINARY = (*POLYNOMIAL, "less")


class Step(NamedTuple):
    """A leaf with the index or value `a`, or an operation on earlier steps.

    "invert", "is_zero" and "bits" read only `a`. For "bits", `b` is 64 * shift + count.
    "is_zero" and "less" give 0 or 1.
    """

    kind: str
    a: int
    b: int = 0

    @property
    def operands(self) -> tuple[int, ...]:
        return () if self.kind in LEAVES else (self.a, self.b) if self.kind in BINARY else (self.a,)


def require_room(steps: int) -> None:
    if steps > MAX_STEPS:
        raise ValueError(
            f"the function has more than the limit of {MAX_STEPS} operations and inputs"
        )


class Graph:
    """Steps by number. It merges equal ones and folds constants, but never lowers a degree.

    Without a `modulus`, constants are integers. With `most_degree`, it must stay a polynomial.
    """

    def __init__(self, modulus: int | None, most_degree: int | None = None) -> None:
        self.modulus, self.most_degree = modulus, most_degree
        self.steps: list[Step] = []
        self.degrees: list[int] = []  # in the columns
        self._numbers: dict[tuple[str, int, int], int] = {}

    def _step(self, kind: str, a: int, b: int, degree: int) -> int:
        key = (kind, b, a) if b < a and kind in ("add", "multiply") else (kind, a, b)
        number = self._numbers.get(key)
        if number is None:
            require_room(len(self.steps) + 1)
            number = self._numbers[key] = len(self.steps)
            self.steps.append(Step(kind, a, b))
            self.degrees.append(degree)
        return number

    def leaf(self, kind: str, index: int) -> int:
        return self._step(kind, index, 0, int(kind == "column"))

    def constant(self, value: int) -> int:
        if not self.modulus and value.bit_length() > 4096:
            raise ValueError("a constant has over 4096 bits. Wrap it in its field, as in F(value).")
        return self._step("constant", value % self.modulus if self.modulus else value, 0, 0)

    def value(self, step: int) -> int | None:
        """Of a constant."""
        kind, value, _ = self.steps[step]
        return value if kind == "constant" else None

    def add(self, a: int, b: int) -> int:
        x, y = self.value(a), self.value(b)
        if x is not None and y is not None:
            return self.constant(x + y)
        if x == 0 or y == 0:
            return b if x == 0 else a
        return self._step("add", a, b, max(self.degrees[a], self.degrees[b]))

    def subtract(self, a: int, b: int) -> int:
        x, y = self.value(a), self.value(b)
        if x is not None and y is not None:
            return self.constant(x - y)
        return a if y == 0 else self._step("subtract", a, b, max(self.degrees[a], self.degrees[b]))

    def multiply(self, a: int, b: int) -> int:
        x, y = self.value(a), self.value(b)
        if x is not None and y is not None:
            return self.constant(x * y)
        if x == 1 or y == 1:
            return b if x == 1 else a
        if x == 2 or y == 2:
            return self.add(b, b) if x == 2 else self.add(a, a)
        degree = self.degrees[a] + self.degrees[b]
        if self.most_degree is None:
            return self._step("multiply", a, b, min(degree, 2))
        if degree > self.most_degree:
            raise ValueError(
                f"this product has degree {degree}, and the limit is {self.most_degree}"
            )
        return self._step("multiply", a, b, degree)

    def power(self, a: int, exponent: int) -> int:
        base = self.invert(a) if exponent < 0 else a
        result = self.constant(1)
        for bit in bin(abs(exponent))[2:]:
            result = self.multiply(result, result)
            result = self.multiply(result, base) if bit == "1" else result
        return result

    def invert(self, a: int) -> int:
        if (x := self.value(a)) is None:
            return self.other("invert", a)
        if not self.modulus:
            raise TypeError(f"1 / {x} depends on the field, so name it, as in 1 / F({x})")
        return self.constant(x and pow(x, -1, self.modulus))

    def other(self, kind: str, a: int, b: int = 0) -> int:
        """An operation that is no polynomial."""
        if self.most_degree is not None:
            action = "divide by" if kind == "invert" else "compare, select by or split"
            raise TypeError(
                f"a constraint cannot {action} a value of its tables: it must be a polynomial. "
                "Multiply it out, or compute the value beforehand with jf.map_rows."
            )
        return self._step(kind, a, b, max(self.degrees[x] for x in Step(kind, a, b).operands))

    def needed_for(self, outputs: Sequence[int]) -> tuple[tuple[Step, ...], tuple[int, ...]]:
        """The steps that these depend on, renumbered, and their own new numbers."""
        live = set(outputs)
        for number in range(len(self.steps) - 1, -1, -1):
            if number in live:
                live.update(self.steps[number].operands)
        places = {old: new for new, old in enumerate(sorted(live))}
        steps = []
        for kind, a, b in map(self.steps.__getitem__, places):
            moved = a if kind in LEAVES else places[a]
            steps.append(Step(kind, moved, places[b] if kind in BINARY else b))
        return tuple(steps), tuple(places[output] for output in outputs)
