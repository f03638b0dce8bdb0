"""The Poseidon2 kernels."""

from __future__ import annotations

from jaxfield.fields.elements import Elements, concatenate, unify
from jaxfield.poseidon2 import reference
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import composite, kernel_of


@kernel_of(reference.permute, fits=is_compiled)
def permute(state: Elements, *, params: Parameters) -> Elements:
    result = params.field, (params.width,)
    return call("poseidon2_permute", [(state, 1)], [result], set=params._identity)[0]


@kernel_of(reference.hash, fits=is_compiled)
def hash(rows: Elements, *, params: Parameters) -> Elements:
    result = params.field, (params.rate,)
    return call("poseidon2_hash", [(rows, 1)], [result], set=params._identity)[0]


@composite(fits=is_compiled)
def compress(left: Elements, right: Elements, *, params: Parameters, kernels: bool) -> Elements:
    state = concatenate(unify(left, right))
    return permute.using(kernels)(state, params=params)[..., : params.rate]
