"""Sumchecks and fused functions."""

import operator
from collections.abc import Callable
from typing import Any

import jaxfield as jf
from benchmarks.case import Case, elements, of, size
from jaxfield import Goldilocks, Goldilocks2, sumcheck
from jaxfield import KoalaBear as F
from jaxfield import KoalaBear4 as EF

SP1, PLONKY3 = jf.poseidon2.SP1_KOALABEAR, jf.poseidon2.PLONKY3_GOLDILOCKS


def prover(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda tables, c, z, **how: sumcheck.prove(function, tables, c, eq_point=z, **how)


def instance(
    fields: list[jf.Field], length: int, eq: bool = False
) -> Callable[[], tuple[Any, ...]]:
    def inputs() -> tuple[Any, ...]:
        point = elements(fields[0].extension, (length - 1).bit_length()) if eq else None
        challenger = jf.Challenger(SP1 if fields[0].base is F else PLONKY3)
        return [elements(field, length) for field in fields], challenger, point

    return inputs


def one_round(*tables: jf.FieldArray, **how: Any) -> jf.FieldArray:
    return sumcheck.round_polynomial(lambda e, a, b, c: e * (a * b - c), tables, **how)


def chain(z: Any, y: Any) -> Any:
    for _ in range(4):
        z = z * y * z
    return z


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, **how: jf.fuse(function, **how)(*inputs)


product, zerocheck = prover(operator.mul), prover(lambda a, b, c: a * b - c)

CASES = [
    Case("sumcheck_24", product, instance([F, EF], size(24)), 500, ("SP1", 1571)),
    Case("sumcheck_10", product, instance([F, EF], 1024), 98, ("SP1", 300)),
    Case("zerocheck_24", zerocheck, instance([F, F, F], size(24), True), 550),
    Case("round_4x22", one_round, of(EF, size(22), operands=4), 105),
    Case("fuse_chain", fused(chain), of(EF, size(24), operands=2), 404),
    Case("zerocheck_odd", zerocheck, instance([F, F, F], size(24) - 12345, True)),
    Case("sumcheck_goldilocks", product, instance([Goldilocks, Goldilocks2], size(24))),
    Case("sumcheck_quintic", product, instance([F, jf.KoalaBear5], size(24))),
    Case("sumcheck_degree_8", prover(lambda a, b: (a * b + 1) ** 4), instance([F, F], size(22))),
    Case("fuse_light", fused(lambda a, b, c: a * b - c), of(F, size(25) + 1, operands=3)),
]
