"""The calls that the sweep times, and the benchmark case that each should keep up with."""

import fnmatch
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import jaxfield as jf
from tests import catalogue
from tests.catalogue import KEYS, ROW, TABLE, Entry

CALLS = catalogue.ENTRIES | {
    "stack": Entry(lambda x, y: jf.stack([x, y]), (TABLE, TABLE)),
    "concatenate": Entry(lambda x, y: jf.concatenate([x, y], -1), (TABLE, TABLE)),
    "pad": Entry(lambda x: jf.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 2)]), (TABLE,)),
    "roll": Entry(partial(jf.roll, shift=-1, axis=-1), (TABLE,)),
    "flip": Entry(partial(jf.flip, axis=-1), (TABLE,)),
    "where": Entry(lambda x, mask, y: jf.where(mask, x, y), (TABLE, KEYS, ROW)),
    "take": Entry(partial(jf.take, axis=-1), (TABLE, ("u", "n"))),
    "broadcast_to": Entry(lambda x: jf.broadcast_to(x, (2, *x.shape)), (TABLE,)),
    "slice": Entry(lambda x: x[..., 1:], (TABLE,)),
    "at.set": Entry(lambda x: x.at[..., 0].set(1), (TABLE,)),
    "coefficients": Entry(jf.FieldArray.coefficients, (TABLE,)),
    "to_words": Entry(jf.FieldArray.to_words, (TABLE,)),
}

# The first pattern that matches "call field" counts. Any other call is measured against a copy.
NEAREST_CASES = {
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
    "poseidon2.* Goldilocks*": "merkle_goldilocks",
    "merkle.* Goldilocks*": "merkle_goldilocks",
    "poseidon2.* BabyBear*": "merkle_babybear",
    "merkle.* BabyBear*": "merkle_babybear",
    "poseidon2.*": "merkle_64x21",
    "merkle.*": "merkle_64x21",
    "sumcheck.prove *": "zerocheck_24",
    "sumcheck.verify Goldilocks*": "sumcheck_goldilocks",
    "sumcheck.verify *": "sumcheck_24",
    "sumcheck.round_polynomial *": "round_4x22",
}


def nearest_case(name: str, field: str) -> str | None:
    call = f"{name} {field}"
    return next((c for pattern, c in NEAREST_CASES.items() if fnmatch.fnmatch(call, pattern)), None)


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
