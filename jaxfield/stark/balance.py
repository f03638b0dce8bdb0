"""Finds a tuple that is not received as often as it is sent."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from jaxfield.air import ConstraintError
from jaxfield.air.definition import Definition
from jaxfield.air.tables import Witness, traced_rows
from jaxfield.programs.rows import run_rows
from jaxfield.stark.logup import bus_of

UNBALANCED = "the lookups do not balance"


def error_of(airs: Sequence[Definition], witnesses: Sequence[Witness]) -> ConstraintError:
    p = witnesses[0].trace.field.modulus
    buses: dict[Hashable, list[tuple[np.ndarray, np.ndarray, int | str]]] = {}
    for number, (air, witness) in enumerate(zip(airs, witnesses, strict=True)):
        tracer, given = traced_rows(air, witness)
        steps = [x for lookup in air.lookups for x in lookup.steps]
        values = dict(
            zip(steps, run_rows(tracer, [air.on(given, steps)], None)[0].to_numpy(), strict=True)
        )
        for x in air.lookups:
            counts = values[x.multiplicity].astype(object) * (1 if x.is_send else -1)
            counts = counts if x.flag is None else counts * values[x.flag].astype(object)
            tuples = np.array([values[step] for step in x.values]).reshape(-1, len(counts)).T
            buses.setdefault(bus_of(x, number), []).append((tuples, counts, x.bus))
    for parts in buses.values():
        tuples, places = np.unique(
            np.concatenate([x[0] for x in parts]), axis=0, return_inverse=True
        )
        totals = np.zeros(len(tuples), object)
        np.add.at(totals, places.ravel(), np.concatenate([x[1] for x in parts]))
        for k in np.flatnonzero(totals % p)[:1]:
            excess, bus, value = (totals[k] + p // 2) % p - p // 2, parts[0][2], tuples[k].tolist()
            more, less = ("sent", "received")[:: 1 if excess > 0 else -1]
            error = ConstraintError(
                f"{UNBALANCED}: on bus {bus!r}, {value} is {more} {abs(excess)} more times "
                f"than it is {less}"
            )
            vars(error).update(bus=bus, value=value)
            return error
    return ConstraintError(f"{UNBALANCED}: an exclusive group has several flags set on one row")
