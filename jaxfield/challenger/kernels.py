"""The transcript kernels."""

from __future__ import annotations

import numpy as np

from jaxfield.challenger import reference
from jaxfield.challenger.reference import Sponge
from jaxfield.fields.conversions import from_limbs
from jaxfield.fields.elements import Elements
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.runtime.call import Operand, Result, call
from jaxfield.runtime.operation import kernel_of


def sponge_operands(sponge: Sponge) -> list[Operand]:
    return [(sponge[0], 1), (sponge[1], 1)]


def sponge_results(params: Parameters) -> list[Result]:
    return [(params.field, (params.width,)), (np.dtype(np.int32), (2,))]


@kernel_of(reference.exchange, fits=is_compiled)
def exchange(
    sponge: Sponge, inputs: Elements, *, outputs: int, params: Parameters
) -> tuple[Sponge, Elements]:
    operands = [*sponge_operands(sponge), (inputs, 1)]
    results = [*sponge_results(params), (params.field, (outputs,))]
    state, counters, samples = call("challenger_exchange", operands, results, set=params._identity)
    return (state, counters), samples


@kernel_of(reference.find_witness, fits=is_compiled)
def find_witness(sponge: Sponge, *, bits: int, params: Parameters) -> Elements:
    result = np.dtype(np.uint32), (2,)
    [words] = call(
        "challenger_grind", sponge_operands(sponge), [result], set=params._identity, bits=bits
    )
    return from_limbs(words, field=params.field, signed=False)
