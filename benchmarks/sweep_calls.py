"""The calls that the sweep times, and the benchmark case that each should keep up with."""

import dataclasses
import fnmatch
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import jaxfield as jf
from benchmarks.case import words
from workloads import catalogue
from workloads.catalogue import KEYS, PARAMS, POINT, PRIME_TABLE, ROW, TABLE, Entry, fresh


@dataclasses.dataclass(frozen=True)
class Call(Entry):
    """One public function. `prepare` makes its arguments from the drawn ones, and is not timed."""

    prepare: Callable[..., tuple] = lambda *drawn: drawn


def of_challenger(function: Callable[..., Any]) -> Call:
    return Call(function, (("A", "n"),), longest=100, prepare=lambda x: (fresh(x), x))


def committed(columns: jf.FieldArray, indices: jax.Array) -> tuple:
    tree = jf.merkle.commit(PARAMS[columns.field.base], columns)
    return tree, words(*indices.shape, below=tree.shape[1])


def opened(columns: jf.FieldArray, indices: jax.Array) -> tuple:
    tree, indices = committed(columns, indices)
    return (tree.root, jf.merkle.open(tree, indices)), indices


def verify_opening(proof: tuple, indices: jax.Array) -> jax.Array:
    root, opening = proof
    shape = opening.rows.shape[-1], 1 << opening.paths.shape[-2]
    return jf.merkle.verify(
        PARAMS[root.field], root, shape, indices, opening, field=opening.rows.field
    )


def proved(a: jf.FieldArray, b: jf.FieldArray) -> tuple:
    return jf.vecdot(a, b), jf.sumcheck.prove(operator.mul, [a, b], fresh(a))[1], fresh(a)


TREE = ("A", ..., 2, "n"), ("u", "n")

CALLS = {
    name: Call(**vars(entry)) for name, entry in catalogue.ENTRIES.items() if " " not in name
} | {
    # The catalogue makes these calls as parts of longer ones.
    "searchsorted": Call(
        lambda x, table: jf.searchsorted(table, x),
        (PRIME_TABLE, ("F", 256)),
        prepare=lambda x, table: (x, jf.sort(table)),
    ),
    "poly.interpolate": Call(
        lambda ys, xs: jf.poly.interpolate(xs, ys), (TABLE, ("F", "n")), longest=40
    ),
    "merkle.open": Call(jf.merkle.open, TREE, True, prepare=committed),
    "merkle.verify": Call(verify_opening, TREE, True, prepare=opened),
    "Challenger": of_challenger(lambda c, _: jf.Challenger(c.params)),
    "Challenger.observe": of_challenger(jf.Challenger.observe),
    "Challenger.sample": of_challenger(lambda c, x: c.sample(x.field)),
    "Challenger.sample_bits": of_challenger(lambda c, _: c.sample_bits(9)),
    "Challenger.grind": of_challenger(lambda c, _: c.grind(3)),
    "Challenger.check_witness": Call(
        lambda c, witness: c.check_witness(3, witness),
        (("F",),),
        longest=1,
        prepare=lambda witness: (fresh(witness), witness),
    ),
    "sumcheck.prove": Call(
        lambda a, b, z, c: jf.sumcheck.prove(catalogue.constraint, [a, b], c, eq_point=z),
        (("A", "n"), ROW, POINT),
        prepare=lambda a, b, z: (a, b, z, fresh(a)),
    ),
    "sumcheck.verify": Call(
        lambda claim, proof, c: jf.sumcheck.verify(
            operator.mul, claim, proof, c, num_variables=proof.point.size
        ),
        (("A", "n"), ROW),
        longest=2**20,
        prepare=proved,
    ),
    # These only move words, so the catalogue lacks them.
    "stack": Call(lambda x, y: jf.stack([x, y]), (TABLE, TABLE)),
    "concatenate": Call(lambda x, y: jf.concatenate([x, y], -1), (TABLE, TABLE)),
    "pad": Call(lambda x: jf.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 2)]), (TABLE,)),
    "roll": Call(partial(jf.roll, shift=-1, axis=-1), (TABLE,)),
    "flip": Call(partial(jf.flip, axis=-1), (TABLE,)),
    "where": Call(lambda x, mask, y: jf.where(mask, x, y), (TABLE, KEYS, ROW)),
    "take": Call(partial(jf.take, axis=-1), (TABLE, ("u", "n"))),
    "broadcast_to": Call(lambda x: jf.broadcast_to(x, (2, *x.shape)), (TABLE,)),
    "slice": Call(lambda x: x[..., 1:], (TABLE,)),
    "at.set": Call(lambda x: x.at[..., 0].set(1), (TABLE,)),
    "coefficients": Call(jf.FieldArray.coefficients, (TABLE,)),
    "to_words": Call(jf.FieldArray.to_words, (TABLE,)),
}

# The first pattern that matches "call field" counts. Any other call is measured against a copy.
NEAREST_CASES: dict[str, str | None] = {
    "inverse Goldilocks*": "inverse_goldilocks",
    "divide Goldilocks*": "inverse_goldilocks",
    "divide *": "inverse_koalabear",
    "power *": "fuse_chain",
    "cumprod *": "cumprod_goldilocks",
    "prod *": "prod_ext",
    "run_length_encode *": "rle_coin_padded",
    "run_length_decode *": "rle_decode",
    "histogram *": "histogram_uniform",
    "multiplicities *": "multiplicities_uniform",
    "sort *": "sort",
    "argsort *": "argsort",
    "searchsorted *": "searchsorted",
    "poly.*ntt Goldilocks*": "ntt_goldilocks_64x20",
    "poly.ntt *": "encode_x2",
    "poly.intt *": "ntt_64x20_natural",
    "poly.lde *": "lde_x2",
    "poly.interpolate *": "interpolate",
    "poly.barycentric *": "barycentric",
    "merkle.open *": None,
    "poseidon2.* Goldilocks*": "merkle_goldilocks",
    "merkle.* Goldilocks*": "merkle_goldilocks",
    "poseidon2.* BabyBear*": "merkle_babybear",
    "merkle.* BabyBear*": "merkle_babybear",
    "poseidon2.*": "merkle_64x21",
    "merkle.*": "merkle_64x21",
    "sumcheck.prove *": "zerocheck_24",
    "sumcheck.round_polynomial *": "round_4x22",
}

WITH_PRODUCTS = [
    *("multiply", "divide", "inverse", "power", "powers", "prod", "cumprod", "vecdot", "matmul"),
    *("fuse", "sumcheck.round_polynomial", "sumcheck.first_violation"),
    *("poly.evaluate", "poly.barycentric", "poly.fri_fold"),
    *("mle.eval*", "mle.fix*", "mle.fold", "mle.partial_lagrange"),
]


def nearest_case(name: str, field: str) -> str | None:
    call = f"{name} {field}"
    return next((c for pattern, c in NEAREST_CASES.items() if fnmatch.fnmatch(call, pattern)), None)


def is_arithmetic(name: str) -> bool:
    """Whether a CPU spends the call's time on products, so that its goal is the reference's."""
    return any(fnmatch.fnmatch(name, pattern) for pattern in WITH_PRODUCTS)


def host_calls(x: jf.FieldArray) -> dict[str, tuple[Callable[[], Any], Callable[[], Any]]]:
    """Each conversion of an MLE, and JAX's own transfer of as many words to the same side."""
    field, values, data, table = x.field, x.to_numpy(), x.to_bytes(), jf.mle.to_host(x)
    raw = values.view("u4")
    words = jax.device_put(raw)

    def upload() -> jax.Array:
        return jax.device_put(raw) + 1  # a CPU would share the buffer, not copy it

    def download() -> Any:
        return jax.device_get(words + 1)  # a fresh array has no host copy cached

    return {
        "F(...)": (partial(field, values), upload),
        "from_bytes": (partial(field.from_bytes, data, x.shape), upload),
        "mle.from_host": (partial(jf.mle.from_host, table, field), upload),
        "to_numpy": (x.to_numpy, download),
        "to_bytes": (x.to_bytes, lambda: download().tobytes()),
        "mle.to_host": (partial(jf.mle.to_host, x), download),
    }
