"""An AIR as a graph of operations on what a row can read."""

from __future__ import annotations

import bisect
import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from jaxfield.fields.planes import Shape
from jaxfield.programs.graph import Graph, Step
from jaxfield.programs.symbols import Symbol

MAX_WIDTH, MAX_DEGREE, MAX_PERIOD = 2**17, 64, 2**20
SELECTORS = ("is_first", "is_last", "is_transition")
_OF_DEGREE_ZERO = ("public", "is_transition")


@dataclasses.dataclass(frozen=True)
class Layout:
    """Numbers everything that a row can read, one source after another."""

    width: int
    fixed_width: int
    num_public: int
    num_periodic: int

    @functools.cached_property
    def shapes(self) -> dict[str, Shape]:
        return {
            **dict.fromkeys(("row", "next"), (self.width,)),
            **dict.fromkeys(("fixed", "fixed_next"), (self.fixed_width,)),
            "public": (self.num_public,),
            "periodic": (self.num_periodic,),
            **dict.fromkeys(SELECTORS, ()),
        }

    @functools.cached_property
    def starts(self) -> dict[str, int]:
        sizes = (shape[0] if shape else 1 for shape in self.shapes.values())
        return dict(zip(self.shapes, itertools.accumulate(sizes, initial=0), strict=False))

    def leaf(self, graph: Graph, source: str, index: int = 0) -> int:
        kind = "scalar" if source in _OF_DEGREE_ZERO else "column"
        return graph.leaf(kind, self.starts[source] + index)

    def source_of(self, number: int) -> tuple[str, int]:
        source = [*self.starts][bisect.bisect_right([*self.starts.values()], number) - 1]
        return source, number - self.starts[source]


class Arithmetic[T](Protocol):
    """It also has `add`, `subtract` and `multiply`, as `Graph` does."""

    @property
    def modulus(self) -> int | None: ...

    def constant(self, value: int) -> T: ...


class Lookup(NamedTuple):
    """As in docs/air-format.md. `values`, `multiplicity` and `flag` are steps."""

    is_send: bool
    bus: int | str
    values: tuple[int, ...]
    multiplicity: int
    bound: int
    is_local: bool = False
    group: int | None = None
    flag: int | None = None

    @property
    def steps(self) -> tuple[int, ...]:
        return (*self.values, self.multiplicity, *[self.flag][: self.flag is not None])  # type: ignore[arg-type]

    def renumbered(self, new: Mapping[int, int]) -> Lookup:
        return self._replace(
            values=tuple(new[x] for x in self.values),
            multiplicity=new[self.multiplicity],
            flag=None if self.flag is None else new[self.flag],
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Definition:
    name: str
    modulus: int | None  # if it holds in only one field
    layout: Layout
    periodic: tuple[tuple[int, ...], ...]
    steps: tuple[Step, ...]
    constraints: tuple[int, ...]
    lookups: tuple[Lookup, ...]
    next_columns: tuple[int, ...]
    fixed_next_columns: tuple[int, ...]
    degree_hint: int | None = None
    lines: tuple[tuple[str, int], ...] = ()  # the file and line of each constraint, if known

    @staticmethod
    def pruned(
        graph: Graph, constraints: Sequence[int], lookups: Sequence[Lookup]
    ) -> tuple[tuple[Step, ...], tuple[int, ...], tuple[Lookup, ...]]:
        """`steps`, `constraints` and `lookups`, without the steps that nothing needs."""
        roots = [*constraints, *(step for lookup in lookups for step in lookup.steps)]
        steps, numbers = graph.needed_for(roots)
        new = dict(zip(roots, numbers, strict=True))
        return steps, numbers[: len(constraints)], tuple(x.renumbered(new) for x in lookups)

    @functools.cached_property
    def _digest(self) -> bytes:
        parts = [getattr(self, x.name) for x in dataclasses.fields(self)]
        parts[4] = [*map(tuple, self.steps)]
        return hashlib.sha256(repr(parts[:-1]).encode(errors="surrogatepass")).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Definition) and self._digest == other._digest

    @functools.cached_property
    def reads(self) -> dict[str, list[int]]:
        """For each source that is read at all, the indices that are."""
        sources: dict[str, list[int]] = {}
        for number in sorted(x.a for x in self.steps if x.kind in ("column", "scalar")):
            source, index = self.layout.source_of(number)
            sources.setdefault(source, []).append(index)
        return sources

    @functools.cached_property
    def degree(self) -> int:
        graph = Graph(self.modulus, MAX_DEGREE)
        numbers = self.copied_to(graph, functools.partial(self.layout.leaf, graph))
        return max((graph.degrees[numbers[x]] for x in self.constraints), default=0)

    def copied_to[T](self, graph: Arithmetic[T], leaf: Callable[[str, int], T]) -> list[T]:
        """Each step's number in another graph, or its value in other arithmetic."""
        if self.modulus not in (None, graph.modulus):
            raise TypeError(f"{self.name!r} holds modulo {self.modulus}, not {graph.modulus}")
        numbers: list[T] = []
        for kind, a, b in self.steps:
            if kind == "constant":
                numbers.append(graph.constant(a))
            elif kind in ("column", "scalar"):
                numbers.append(leaf(*self.layout.source_of(a)))
            else:
                numbers.append(getattr(graph, kind)(numbers[a], numbers[b]))
        return numbers

    def on(self, given: Mapping[str, Symbol], steps: Sequence[int]) -> Symbol:
        """These steps, in a traced function that has these sources."""
        shapes = self.layout.shapes
        for source in (*given, *self.reads):
            if source not in shapes or source not in given:
                raise TypeError(f"{self.name!r} reads {[*self.reads]}, got {[*given]}")
            if given[source].shape != shapes[source]:
                raise ValueError(
                    f"{source} must have shape {shapes[source]}, got {given[source].shape}"
                )
        nodes = {source: x.nodes.ravel().tolist() for source, x in given.items()}
        recorder = given["row"].recorder
        numbers = self.copied_to(recorder.graph, lambda source, index: nodes[source][index])
        return Symbol(recorder, np.array([numbers[x] for x in steps], int))
