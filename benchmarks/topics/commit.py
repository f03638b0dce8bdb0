"""Transforms, hashing and commitments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import jaxfield as jf
from benchmarks.case import SHRINK_BITS, Case, elements, of, size
from jaxfield import BabyBear, Goldilocks, KoalaBear, KoalaBear4, poly, poseidon2
from jaxfield.poseidon2 import SP1_KOALABEAR
from workloads.catalogue import ENTRIES

N = size(20)
to_reversed = partial(poly.ntt, output_order="bit_reversed")
lde = partial(poly.lde, log_blowup=1, shift=3, output_order="bit_reversed")


def nodes(params: poseidon2.Parameters, columns: jf.FieldArray, **how: Any) -> jf.FieldArray:
    return jf.merkle.commit(params, columns, **how).nodes


def encode_and_commit(trace: jf.FieldArray, **how: Any) -> jf.merkle.Tree:
    return jf.merkle.commit(SP1_KOALABEAR, to_reversed(trace, log_blowup=1, **how), **how)


def grind(seed: jf.FieldArray, **how: Any) -> jf.FieldArray:
    return jf.Challenger(SP1_KOALABEAR).observe(seed).grind(20 - SHRINK_BITS, **how)[1]


def with_challenge(field: jf.Field, *shape: int) -> Callable[[], tuple[Any, ...]]:
    return lambda: (elements(field, *shape), elements(field.extension))


def galois_ntt(x: jf.FieldArray) -> Callable[[], Any]:
    import galois

    return partial(galois.ntt, galois.GF(x.field.modulus)(x.to_numpy()))


GALOIS = {"galois": galois_ntt} if jax.default_backend() == "cpu" else {}

CASES = [
    Case("ntt_64x20", to_reversed, of(BabyBear, 64, N), 380, ("sppark", 1541)),
    Case("ntt_64x20_natural", poly.ntt, of(BabyBear, 64, N), 500, ("ICICLE", 1806)),
    Case("ntt_1x24", to_reversed, of(BabyBear, size(24)), 112, ("sppark", 225), GALOIS),
    Case("ntt_goldilocks_64x20", to_reversed, of(Goldilocks, 64, N), 857, ("boojum", 1715)),
    Case("ntt_goldilocks_1x24", to_reversed, of(Goldilocks, size(24)), 270, ("boojum", 542)),
    Case("encode_x2", partial(to_reversed, log_blowup=1), of(KoalaBear, 64, N), 925, ("SP1", 5999)),
    Case(
        "encode_x4", partial(to_reversed, log_blowup=2), of(KoalaBear, 64, N), 1400, ("SP1", 7768)
    ),
    Case("lde_x2", lde, of(KoalaBear, 64, N), 1100, ("SP1", 7066)),
    Case(
        "merkle_64x21", partial(nodes, SP1_KOALABEAR), of(KoalaBear, 64, 2 * N), 2990, ("SP1", 5983)
    ),
    Case("commit_64x20", encode_and_commit, of(KoalaBear, 64, N), 3800, ("SP1", 11982)),
    Case("ntt_million_short", poly.ntt, of(BabyBear, N, 64)),
    Case("ntt_ext_medium", to_reversed, of(KoalaBear4, size(12), 4096)),
    Case("ntt_1x26_natural", poly.ntt, of(BabyBear, size(26))),
    Case("ntt_goldilocks_1x26_natural", poly.ntt, of(Goldilocks, size(26))),
    Case(
        "intt_coset",
        partial(poly.intt, shift=3, input_order="bit_reversed"),
        of(KoalaBear, 13, 4 * N),
    ),
    Case("bit_reverse", poly.bit_reverse, of(KoalaBear, 64, N)),
    Case("evaluate", poly.evaluate, with_challenge(KoalaBear, 100, N)),
    Case("barycentric", poly.barycentric, with_challenge(KoalaBear, 100, N)),
    Case("fri_fold", partial(poly.fri_fold, shift=3), with_challenge(KoalaBear4, size(24))),
    Case("permute", partial(poseidon2.permute, SP1_KOALABEAR), of(KoalaBear, 2 * N, 16)),
    Case("merkle_plonky3", partial(nodes, poseidon2.PLONKY3_KOALABEAR), of(KoalaBear, 16, N)),
    Case("merkle_babybear", partial(nodes, poseidon2.PLONKY3_BABYBEAR), of(BabyBear, 16, N)),
    Case("merkle_goldilocks", partial(nodes, poseidon2.PLONKY3_GOLDILOCKS), of(Goldilocks, 8, N)),
    Case("interpolate", ENTRIES["poly.interpolate"].function, of(KoalaBear, N // 4, 40)),
    Case("grind_20", grind, of(KoalaBear)),
]
