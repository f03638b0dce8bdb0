"""Whole proofs, from a trace on the device to bytes on the host. Each is then verified."""

from collections.abc import Callable
from typing import Any

import numpy as np

import jaxfield as jf
from benchmarks.case import Case, elements, size
from jaxfield import KoalaBear as F
from jaxfield import stark
from workloads import airs, statements


def proof(
    name: str, air: Callable[[], jf.Air], trace: Callable[[], Any], queries: int, target: float
) -> Case:
    config = statements.case([], num_queries=queries, query_proof_of_work_bits=16).config
    return Case(
        name,
        lambda x, **how: stark.prove(config, air(), x, **how),
        lambda: (trace(),),
        target,
        to_host=stark.Proof.to_bytes,
        check=lambda data, x: stark.verify(config, air(), data, heights=x.shape[1:]),
    )


def cubes(name: str, half: int, rows: int, queries: int, target: float) -> Case:
    air = jf.Air(lambda t: [t.row[:half] ** 3 - t.row[half:]], width=2 * half)
    return proof(
        name,
        lambda: air,
        lambda: jf.concatenate([x := elements(F, half, rows), x**3]),
        queries,
        target,
    )


def keccak_trace() -> jf.FieldArray:
    """One permutation, over and over."""
    return F(airs.case_of("plonky3_keccak")["trace"])[:, np.arange(size(18)) % 24]


CASES = [
    proof(
        "stark_poseidon2",
        airs.poseidon2,
        lambda: jf.map_rows(airs.poseidon2_row, [elements(F, 16, size(20))]),
        100,
        20000,
    ),
    proof("stark_keccak", lambda: airs.exported("plonky3_keccak"), keccak_trace, 100, 65000),
    cubes("stark_32x20", 16, size(20), 84, 7500),
    cubes("stark_2x10", 1, 1024, 100, 1500),
]
