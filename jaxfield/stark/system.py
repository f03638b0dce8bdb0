"""A configuration with its AIRs, and the checks that need no heights."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from jaxfield.air import Air
from jaxfield.air.definition import SELECTORS, Definition
from jaxfield.air.tables import checked_public
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.programs.graph import Graph
from jaxfield.stark.config import Config
from jaxfield.stark.degrees import columns_and_degree


class System(NamedTuple):
    """A statement without its heights. One AIR alone is no batch."""

    config: Config
    airs: tuple[Definition, ...]
    is_batch: bool

    def one_for_each(self, name: str, given: object) -> list:
        if not self.is_batch:
            return [given]
        if not isinstance(given, list | tuple) or len(given) != len(self.airs):
            raise ValueError(
                f"{name} must be a list with one for each of the {len(self.airs)} AIRs"
            )
        return [*given]

    def public_values(self, public: Values) -> list[FieldArray]:
        is_left_out = self.is_batch and isinstance(public, tuple) and not public
        lists = [()] * len(self.airs) if is_left_out else self.one_for_each("public", public)
        return [
            checked_public(air, x, self.config.params.field)
            for air, x in zip(self.airs, lists, strict=True)
        ]


def system_of(config: Config, airs: Air | Sequence[Air]) -> System:
    if not isinstance(config, Config):
        raise TypeError(f"expected a jf.stark.Config, got {type(config).__name__}")
    listed: Any = airs if isinstance(airs, list | tuple) else [airs]
    if not listed or not all(isinstance(air, Air) for air in listed):
        raise TypeError("expected a jf.Air, or a list of at least one")
    return _system(config, tuple(air._definition for air in listed), listed is airs)


@functools.lru_cache(maxsize=64)
def _system(config: Config, airs: tuple[Definition, ...], is_batch: bool) -> System:
    p, lengths, least_blowup = config.params.field.modulus, dict[Hashable, int](), 1
    for number, air in enumerate(airs):
        columns, _, log_chunks = columns_and_degree(air, p, number, None, config.zero_knowledge)
        least_blowup = max(least_blowup, log_chunks)
        if columns and not is_batch:
            raise ValueError(f"{air.name!r} has lookups, so it must be in a list of AIRs")
        if columns and config.zero_knowledge:
            raise ValueError(
                "Plonky3 0.8 sends the sums of lookups unmasked, so they cannot have zero knowledge"
            )
        for column in columns:
            if any(
                len(x.values) != lengths.setdefault(column.bus, len(x.values))
                for x in column.lookups
            ):
                raise ValueError(f"the tuples on bus {column.lookups[0].bus!r} differ in length")
        if _lookups_read(air) & {*SELECTORS, "periodic"}:
            raise ValueError(
                f"a lookup of {air.name!r} reads a selector or periodic column. Use a fixed one."
            )
    return System(
        dataclasses.replace(config, log_blowup=config.log_blowup or least_blowup), airs, is_batch
    )


def _lookups_read(air: Definition) -> set[str]:
    graph = Graph(air.modulus)
    numbers = air.copied_to(graph, functools.partial(air.layout.leaf, graph))
    steps, _ = graph.needed_for([numbers[x] for lookup in air.lookups for x in lookup.steps])
    return {air.layout.source_of(x.a)[0] for x in steps if x.kind in ("column", "scalar")}
