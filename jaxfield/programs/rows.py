"""Functions of a row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.operands import field_operands
from jaxfield.programs import kernels
from jaxfield.programs.symbols import Symbol
from jaxfield.programs.tracing import Tracer
from jaxfield.runtime.operation import Implementation, check_implementation


def checked_tables(tables: Sequence[Values]) -> list[FieldArray]:
    """As field arrays `[..., rows]` of one length."""
    if not isinstance(tables, list | tuple) or not tables:
        raise TypeError("tables must be a list or tuple of at least one table, such as [a, b]")
    arrays = field_operands(*tables)
    if not all(x.ndim for x in arrays):
        raise ValueError("a table has shape [..., rows], got a single element")
    if len(set(lengths := [x.shape[-1] for x in arrays])) > 1:
        raise ValueError(f"the tables must have one length, got {lengths}")
    return arrays


def run_rows(
    tracer: Tracer, results: Sequence[Symbol], implementation: Implementation
) -> list[FieldArray]:
    """Each result of a traced function at every row of the tracer's tables."""
    length, filled = tracer.tables[0].shape[-1], [x for x in results if x.size]
    tables = [
        x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), length) for x in tracer.tables
    ]
    options: dict[str, Any] = {"program": tracer.finish(filled), "implementation": implementation}
    arrays = iter(kernels.evaluate(tables, tracer.captured, **options) if filled else ())
    return [
        next(arrays).reshape(*x.shape, length)
        if x.size
        else tracer.field.base.zeros((*x.shape, length))
        for x in results
    ]


def map_rows(
    fn: Callable[..., Any], tables: Sequence[Values], *, implementation: Implementation = None
) -> Any:
    """`fn` at each row, as one kernel. Each result gains the row axis last.

    `fn` gets one argument for each table, without its last axis, and returns a value or a tuple of
    them. It is traced at each call, so call this under `jax.jit`.

    >>> def witness(x):
    ...     return jf.stack([x[0] * x[1], jf.where(x[0] == 0, 1, 0), *jf.bits(x[1], 2)])
    >>> jf.map_rows(witness, [jf.KoalaBear([[0, 5], [2, 3]])]).tolist()
    [[0, 15], [1, 0], [0, 1], [1, 1]]
    """
    check_implementation(implementation)
    arrays = checked_tables(tables)
    tracer = Tracer(arrays[0].field)
    returned = fn(*(tracer.columns(x, x.shape[:-1]) for x in arrays))
    if returned is None:
        raise TypeError("the function returned nothing")
    results, structure = jax.tree.flatten(returned, is_leaf=lambda x: isinstance(x, FieldArray))
    return jax.tree.unflatten(
        structure, run_rows(tracer, [*map(tracer.symbol, results)], implementation)
    )
