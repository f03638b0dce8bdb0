"""Constraints on the rows of a trace, written in Python or read from JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jaxfield.air import checking, documents, tables, tracing
from jaxfield.air.checking import ConstraintError
from jaxfield.air.definition import Definition
from jaxfield.air.tracing import Receive, Row, Send
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import Integers
from jaxfield.arrays.operands import field_operands
from jaxfield.arrays.overrides import first_traced
from jaxfield.programs.symbols import Symbol
from jaxfield.runtime.operation import Implementation, check_implementation

__all__ = ["Air", "ConstraintError", "Receive", "Row", "Send"]


class Air:
    """Polynomial constraints that every row of a `[width, rows]` trace must satisfy.

    `fn` is called once, with a `Row`. It yields, or returns a list of, values that must be zero,
    and `Send`s and `Receive`s. Each element of an array is one constraint. `periodic` has one
    period of each periodic column, whose length is a power of two.

    >>> def counter(t):
    ...     yield t.is_first * (t.row[0] - t.public[0])
    ...     yield t.is_transition * (t.next[0] - t.row[0] - 1)
    >>> air = jf.Air(counter, width=1, num_public=1)
    >>> air
    Air('counter', width=1, constraints=2, degree=2)
    >>> air.check(jf.KoalaBear([[5, 6, 7, 8]]), [5])
    """

    _definition: Definition

    def __init__(
        self,
        fn: Callable[[Row], Iterable[Any]],
        *,
        width: int,
        fixed_width: int = 0,
        num_public: int = 0,
        name: str | None = None,
        periodic: Sequence[Integers] = (),
    ) -> None:
        self._definition = tracing.trace(fn, width, fixed_width, num_public, name, periodic)

    @property
    def name(self) -> str:
        """By default, the function's."""
        return self._definition.name

    @property
    def width(self) -> int:
        """The number of trace columns."""
        return self._definition.layout.width

    @property
    def fixed_width(self) -> int:
        """The number of fixed columns."""
        return self._definition.layout.fixed_width

    @property
    def num_public(self) -> int:
        """The number of public values."""
        return self._definition.layout.num_public

    @property
    def num_constraints(self) -> int:
        """Lookups are not counted."""
        return len(self._definition.constraints)

    @property
    def degree(self) -> int:
        """The constraints' highest. As in Plonky3, `is_transition` has degree 0."""
        return self._definition.degree

    def check(
        self,
        trace: Values,
        public: Values = (),
        *,
        fixed: Values | None = None,
        implementation: Implementation = None,
    ) -> None:
        """Raises `ConstraintError` for the first broken row. Lookups are checked by a prover.

        >>> air = jf.Air(lambda t: [t.row * (t.row - 1)], width=2)
        >>> try:
        ...     air.check(jf.KoalaBear([[0, 1, 1], [1, 0, 3]]))
        ... except jf.ConstraintError as error:
        ...     print(error.row, error.constraint, error.value)
        2 1 6
        """
        check_implementation(implementation)
        witness = tables.checked_witness(self._definition, trace, public, fixed)
        checking.check(self._definition, witness, implementation)

    def evaluate(
        self,
        trace: Values,
        public: Values = (),
        *,
        fixed: Values | None = None,
        implementation: Implementation = None,
    ) -> FieldArray:
        """Every constraint at every row, as `[constraints, rows]`. The selectors are 0 or 1.

        >>> jf.Air(lambda t: [t.next - t.row], width=1).evaluate(jf.prime_field(7)([[1, 2, 4]]))
        GF(7)([[1, 2, 4]])
        """
        check_implementation(implementation)
        witness = tables.checked_witness(self._definition, trace, public, fixed)
        return tables.evaluate(self._definition, witness, None, implementation)

    def fold(
        self,
        trace: Values,
        alpha: Values,
        public: Values = (),
        *,
        fixed: Values | None = None,
        implementation: Implementation = None,
    ) -> FieldArray:
        """For each row, the constraints under powers of `alpha`. The first gets the highest.

        >>> jf.Air(lambda t: [t.row], width=2).fold(jf.KoalaBear([[1, 2], [3, 4]]), 10)
        KoalaBear([13, 24])
        """
        check_implementation(implementation)
        witness = tables.checked_witness(self._definition, trace, public, fixed)
        _, alpha = field_operands(witness.trace, alpha)
        if alpha.shape:
            raise ValueError(f"alpha must be a single element, got shape {alpha.shape}")
        return tables.evaluate(self._definition, witness, alpha, implementation)

    def constraints(self, row: Any, **others: Any) -> Symbol:
        """The constraints inside a function that `jf.map_rows` or `jf.sumcheck` traces.

        The other attributes of `Row` that the AIR reads are given by name.

        >>> air = jf.Air(lambda t: [t.row[0] * t.row[1] - t.public[0]], width=2, num_public=1)
        >>> jf.map_rows(lambda x: air.constraints(x, public=[6]), [jf.KoalaBear([[2, 4], [3, 3]])])
        KoalaBear([[0, 6]])
        """
        traced = first_traced([row, *others.values()])
        if not isinstance(traced, Symbol):
            raise TypeError("this takes the values of a traced function. For arrays, use evaluate.")
        given = {name: traced.recorder.symbol(x) for name, x in {"row": row, **others}.items()}
        return self._definition.on(given, self._definition.constraints)

    def to_json(self) -> str:
        """In the documented format, which `interop/` loads as a Plonky3 or SP1 AIR.

        >>> air = jf.Air(lambda t: [t.row**2 - t.row], width=1, name="bit")
        >>> jf.Air.from_json(air.to_json()) == air
        True
        """
        return documents.to_json(self._definition)

    @classmethod
    def from_json(cls, text: str | bytes) -> Air:
        """Raises `ValueError` for a document that is malformed or past a limit.

        >>> jf.Air.from_json(jf.Air(lambda t: [t.row], width=3, name="zeros").to_json())
        Air('zeros', width=3, constraints=3, degree=1)
        """
        air = object.__new__(cls)
        air._definition = documents.from_json(text)
        return air

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Air) and self._definition == other._definition

    def __hash__(self) -> int:
        return hash(self._definition)

    def __reduce__(self) -> tuple[Callable[[str], Air], tuple[str]]:
        return Air.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        sizes = {
            "width": self.width,
            "fixed_width": self.fixed_width,
            "constraints": self.num_constraints,
            "lookups": len(self._definition.lookups),
            "degree": self.degree,
        }
        return f"Air({self.name!r}, {', '.join(f'{k}={n}' for k, n in sizes.items() if n)})"
