"""Plonky3's LogUp: a column of fractions for each group of lookups, and their running sum.

The functions take any values that have + - and *, so they give degrees as well as constraints.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxfield.air.definition import Lookup


class Column(NamedTuple):
    """Lookups on one bus that share a fraction. A local bus has the name of no other."""

    bus: Hashable
    lookups: tuple[Lookup, ...]

    @property
    def is_exclusive(self) -> bool:
        return self.lookups[0].flag is not None

    @property
    def bound(self) -> int:
        return (max if self.is_exclusive else sum)([lookup.bound for lookup in self.lookups])


def bus_of(lookup: Lookup, table: int) -> Hashable:
    return (table, str(lookup.bus)) if lookup.is_local else str(lookup.bus)


def _groups(
    lookups: Iterable[Lookup], key: Callable[[Lookup], Hashable]
) -> list[tuple[Lookup, ...]]:
    groups: dict[Hashable, list[Lookup]] = {}
    for lookup in lookups:
        groups.setdefault(key(lookup), []).append(lookup)
    return [*map(tuple, groups.values())]


def columns_of(
    lookups: Sequence[Lookup], table: int, may_share: Callable[[Sequence[Lookup]], bool]
) -> tuple[Column, ...]:
    """In Plonky3's order. Plain lookups on one bus fill a column while they `may_share` it."""
    by_bus = functools.partial(bus_of, table=table)
    groups = _groups((x for x in lookups if x.is_local), by_bus)
    groups += _groups((x for x in lookups if x.flag is not None), lambda x: x.group)
    if any(len({*map(by_bus, group)}) > 1 for group in groups):
        raise ValueError("the lookups of an exclusive group must be on one bus")
    for first, *others in _groups(
        (x for x in lookups if not x.is_local and x.flag is None), by_bus
    ):
        groups.append((first,))
        for lookup in others:
            joined = (*groups[-1], lookup)
            groups[-1:] = [joined] if may_share(joined) else [groups[-1], (lookup,)]
    return tuple(Column(by_bus(group[0]), group) for group in groups)


def _total(values: Iterable[Any]) -> Any:
    return functools.reduce(operator.add, values)


def fraction(column: Column, values: Mapping[int, Any], prefix: Any, betas: Any) -> tuple[Any, Any]:
    """The numerator and denominator. `values` has each step of the AIR that a lookup reads."""
    terms, counts = [], []
    for lookup in column.lookups:
        parts = (values[x] * betas[k] for k, x in enumerate(lookup.values[::-1]))
        terms.append(functools.reduce(operator.sub, parts, prefix))
        counts.append(values[lookup.multiplicity] * (1 if lookup.is_send else -1))
    if column.is_exclusive:
        flags = [values[x.flag] for x in column.lookups if x.flag is not None]
        chosen = _total(map(operator.mul, flags, terms))
        return _total(map(operator.mul, flags, counts)), chosen + 1 - _total(flags)
    numerator, denominator = counts[0], terms[0]
    for count, term in zip(counts[1:], terms[1:], strict=True):
        numerator, denominator = numerator * term + count * denominator, denominator * term
    return numerator, denominator


def constraints(
    fractions: Sequence[tuple[Any, Any]], row: Mapping[str, Any], terminal: Any
) -> list[Any]:
    """`row` has the selectors, the running sum and fractions as "lookup", and the next sum."""
    if not fractions:
        return []
    running, *cells = row["lookup"]
    after = running + _total(cells)
    return [
        *(under * cell - over for (over, under), cell in zip(fractions, cells, strict=True)),
        row["is_first"] * running,
        row["is_transition"] * (row["lookup_next"][0] - after),
        row["is_last"] * (terminal - after),
    ]
