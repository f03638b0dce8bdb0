"""A table's quotient: its folded constraints over x^height - 1, in chunks of the trace's degree."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxfield import fri, poly
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.elementwise import multiply
from jaxfield.arrays.field import Field
from jaxfield.arrays.reductions import vecdot
from jaxfield.arrays.shapes import broadcast_to, concatenate, split_coefficients, stack
from jaxfield.fri.prover import domain
from jaxfield.stark.constraints import next_columns, selectors
from jaxfield.stark.masks import Masks
from jaxfield.stark.statement import Table


def _repeated(x: FieldArray, size: int) -> FieldArray:
    return broadcast_to(x[:, None], (x.size, size // x.size)).ravel()


def on_domain(extended: FieldArray, size: int, **how: Any) -> FieldArray:
    """In bit-reversed order, a committed matrix starts with its values on each smaller coset."""
    if size <= extended.shape[1]:
        return extended[:, :size]
    more = (size // extended.shape[1]).bit_length() - 1
    return poly.lde(extended, more, input_order="bit_reversed", output_order="bit_reversed", **how)


def coefficients(
    parameters: fri.Parameters,
    table: Table,
    matrices: Mapping[str, FieldArray],
    folded: Callable[[dict[str, FieldArray]], FieldArray],
    **how: Any,
) -> list[FieldArray]:
    """Of each chunk. `matrices` are on the quotient's domain, in bit-reversed order."""
    field, n, size = parameters.params.field, table.height, table.height * table.chunks
    p, bits, shifts = field.modulus, size.bit_length() - 1, table.chunk_shifts(field)
    # In that order each chunk is one block, on which x^n - 1 is constant.
    blocks = [int(f"{j:0{table.chunks.bit_length() - 1}b}"[::-1], 2) for j in range(table.chunks)]
    vanishing = [pow(shifts[j], n, p) - 1 for j in blocks]
    natural = poly.reverse_bits(jnp.arange(size, dtype=np.uint32), bits)
    following = poly.reverse_bits((natural + table.chunks) % np.uint32(size), bits)
    columns = {**matrices} | {
        name: matrices[own][read][:, following] for name, (own, read) in next_columns(table).items()
    }
    columns |= selectors(
        table, domain(parameters, size, **how), _repeated(field(vanishing), size), **how
    )
    if "periodic" in table.sources:
        extended = (
            poly.lde(
                field(x),
                table.chunks.bit_length() - 1,
                shift=pow(field.generator, n // len(x), p),
                output_order="bit_reversed",
                **how,
            )
            for x in table.air.periodic
        )
        columns["periodic"] = stack([_repeated(x, size) for x in extended])
    scales = field([pow(z, -1, p) for z in vanishing])[:, None]
    values = multiply(folded(columns).reshape(table.chunks, n), scales, **how)
    return [
        poly.intt(
            split_coefficients(values[block][None]), shift=shift, input_order="bit_reversed", **how
        )
        for block, shift in zip(blocks, shifts, strict=True)
    ]


def masked(table: Table, chunks: list[FieldArray], masks: Masks, columns: int) -> list[FieldArray]:
    """Each gains a random multiple of its domain's vanishing polynomial. Together those cancel."""
    field: Field = chunks[0].field
    p, n, weights = field.modulus, table.height, table.chunk_weights(field)
    chunks = [concatenate([x, masks.draw("quotient columns", (columns, n))]) for x in chunks]
    factors = masks.draw("quotient", (len(chunks) - 1, *chunks[0].shape))
    last = vecdot(factors, field([-w * pow(weights[-1], -1, p) for w in weights[:-1]]), axis=0)
    return [
        concatenate([chunk - factor, factor * pow(shift, -n, p)], 1)
        for chunk, factor, shift in zip(
            chunks, [*factors, last], table.chunk_shifts(field), strict=True
        )
    ]
