"""Elementwise functions as single kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.operands import field_operands
from jaxfield.fields.planes import Planes
from jaxfield.programs import kernels
from jaxfield.programs.symbols import Condition, Symbol, WholeArray
from jaxfield.programs.tracing import ElementwiseTracer
from jaxfield.runtime.operation import Implementation, check_implementation


def _is_array(x: object) -> bool:
    return isinstance(x, Planes | Symbol)


def fuse(fn: Callable[..., Any], *, implementation: Implementation = None) -> Callable[..., Any]:
    """`fn` as one kernel, with the same results.

    `fn` may use `+ - * /`, integer powers, `jf.where` and the field arrays that it captures. It
    takes and returns any pytrees; arguments that are no field arrays reach it as they are.

    >>> inverse_of_sum = jf.fuse(lambda a, b: 6 / (a + b))
    >>> inverse_of_sum(jf.KoalaBear([1, 2, 5]), jf.KoalaBear(1))
    KoalaBear([3, 2, 1])
    """
    check_implementation(implementation)

    @functools.wraps(fn)
    def fused(*arguments: Any, **options: Any) -> Any:
        leaves, structure = jax.tree.flatten((arguments, options), is_leaf=_is_array)
        if any(isinstance(x, Symbol) for x in leaves):  # inside another traced function
            return fn(*arguments, **options)
        arrays = field_operands(*([x for x in leaves if isinstance(x, FieldArray)] or leaves))
        tracer = ElementwiseTracer(arrays[0].field)
        symbols = [tracer.capture(x) if isinstance(x, FieldArray) else x for x in leaves]
        arguments, options = jax.tree.unflatten(structure, symbols)
        results, structure = jax.tree.flatten(fn(*arguments, **options), is_leaf=_is_array)
        traced = [x for x in results if isinstance(x, WholeArray | Condition)]
        if traced:
            program = tracer.finish(traced)
            np.broadcast_shapes(*(x.shape for x in tracer.tables))
            options = {
                "types": tuple((x.field, x.shape) for x in results if isinstance(x, WholeArray)),
                "program": program,
            }
            values = iter(
                kernels.fused(
                    tracer.tables, tracer.captured, implementation=implementation, **options
                )
            )
            results = [next(values) if isinstance(x, Symbol) else x for x in results]
        return jax.tree.unflatten(structure, results)

    return fused
