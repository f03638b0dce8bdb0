"""A challenger's methods. Each takes a sponge, and returns the next one and a result."""

from __future__ import annotations

import math

import jax

from jaxfield.challenger.kernels import exchange, find_witness
from jaxfield.challenger.reference import Sponge, low_bits
from jaxfield.fields import conversions
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements
from jaxfield.fields.planes import Shape
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.runtime.operation import composite

_method = composite(fits=is_compiled, any_field=True)


@_method
def observe(
    sponge: Sponge, x: Elements, *, params: Parameters, kernels: bool
) -> tuple[Sponge, Elements]:
    inputs = conversions.flat_coefficients(x.reshape(x.size))
    return exchange.using(kernels)(sponge, inputs, outputs=0, params=params)


@_method
def sample(
    sponge: Sponge, *, field: FieldDescription, shape: Shape, params: Parameters, kernels: bool
) -> tuple[Sponge, Elements]:
    nothing, outputs = Elements.full(params.field, 0, (0,)), math.prod(shape) * field.degree
    sponge, samples = exchange.using(kernels)(sponge, nothing, outputs=outputs, params=params)
    return sponge, conversions.from_coefficients(samples.reshape(*shape, field.degree), field=field)


@_method
def sample_bits(
    sponge: Sponge, *, bits: int, shape: Shape, params: Parameters, kernels: bool
) -> tuple[Sponge, jax.Array]:
    sponge, samples = sample.using(kernels)(sponge, field=params.field, shape=shape, params=params)
    return sponge, low_bits(samples, bits)


@_method
def check_witness(
    sponge: Sponge, witness: Elements, *, bits: int, params: Parameters, kernels: bool
) -> tuple[Sponge, jax.Array]:
    sponge, samples = exchange.using(kernels)(sponge, witness[None], outputs=1, params=params)
    return sponge, low_bits(samples[0], bits) == 0


@_method
def grind(
    sponge: Sponge, *, bits: int, params: Parameters, kernels: bool
) -> tuple[Sponge, tuple[Elements, jax.Array]]:
    witness = find_witness.using(kernels)(sponge, bits=bits, params=params)
    sponge, accepted = check_witness.using(kernels)(sponge, witness, bits=bits, params=params)
    return sponge, (witness, accepted)
