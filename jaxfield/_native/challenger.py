"""The transcript kernels."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from jaxfield._native.call import call
from jaxfield.reference import challenger as reference
from jaxfield.reference.challenger import Sponge
from jaxfield.reference.conversions import from_limbs
from jaxfield.reference.elements import Elements

if TYPE_CHECKING:
    from jaxfield._native.call import Operand, Result
    from jaxfield._poseidon2_parameters import Parameters


def sponge_operands(sponge: Sponge) -> list[Operand]:
    return [(sponge[0], 1), (sponge[1], 1)]


def sponge_results(params: Parameters) -> list[Result]:
    return [(params.field, (params.width,)), (np.dtype(np.int32), (2,))]


def exchange(
    sponge: Sponge, inputs: Elements, outputs: int, params: Parameters
) -> tuple[Sponge, Elements]:
    operands = [*sponge_operands(sponge), (inputs, 1)]
    results = [*sponge_results(params), (params.field, (outputs,))]
    state, counters, samples = call("challenger_exchange", operands, results, set=params.number)
    return (state, counters), samples


observe = functools.partial(reference.observe, exchange=exchange)
sample = functools.partial(reference.sample, exchange=exchange)
sample_bits = functools.partial(reference.sample_bits, exchange=exchange)
check_witness = functools.partial(reference.check_witness, exchange=exchange)


def _find_witness(sponge: Sponge, bits: int, params: Parameters) -> Elements:
    result = np.dtype(np.uint32), (2,)
    [words] = call(
        "challenger_grind", sponge_operands(sponge), [result], set=params.number, bits=bits
    )
    return from_limbs(words, field=params.field, signed=False)


grind = functools.partial(reference.grind, find_witness=_find_witness, exchange=exchange)
