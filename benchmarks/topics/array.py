"""Elementwise operations, runs, scans and lookups."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxfield as jf
from benchmarks.case import SHRINK_BITS, Case, elements, of, size, words
from jaxfield import Goldilocks, Goldilocks2, KoalaBear, KoalaBear4
from workloads.catalogue import reference_only

N, SIDE, BINS = size(26), 8192 >> SHRINK_BITS // 2, 1 << 16
SQUARE = (SIDE, SIDE)


def floats(*shapes: tuple[int, ...]) -> Callable[[], tuple[jax.Array, ...]]:
    return lambda: tuple(words(*shape) / np.float32(2**31) for shape in shapes)


def plus_transposed(x: Any, y: Any, **how: Any) -> Any:
    return jf.add(x, jf.View(y, y.shape[::-1], (1, y.shape[1])), **how)


def coins(*shape: int) -> Callable[[], tuple[jax.Array]]:
    return lambda: (words(*shape, below=2),)


def long_runs() -> tuple[jax.Array]:
    return (jnp.cumsum(words(N, below=1000) == 0, dtype=np.uint32),)


def bins(length: int, hot_share: float = 0) -> Callable[[], tuple[jax.Array]]:
    return lambda: (jnp.where(words(N, below=100) < 100 * hot_share, 7, words(N, below=length)),)


def lookups(hot_share: float) -> Callable[[], tuple[Any, ...]]:
    def inputs() -> tuple[Any, ...]:
        table = elements(KoalaBear, BINS)
        return table, jax.jit(jf.take)(table, *bins(BINS, hot_share)())

    return inputs


def with_galois(function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    def prepare(*inputs: jf.FieldArray) -> Callable[[], Any]:
        import galois

        field = galois.GF(inputs[0].field.modulus)
        return partial(function, *(field(x.to_numpy()) for x in inputs))

    return {"galois": prepare} if jax.default_backend() == "cpu" else {}


def torch_runs(x: jax.Array) -> Callable[[], Any]:
    import torch

    return partial(
        torch.unique_consecutive, torch.from_dlpack(x.view(np.int32)), return_counts=True
    )


rle, CUB, TORCH = jf.run_length_encode, "boojum (CUB)", {"PyTorch": torch_runs}
rle_half = partial(rle, size=N // 2 + BINS)
histogram = partial(jf.histogram, length=BINS)

CASES = [
    Case("f32_add", jf.add, floats((N,), (N,)), 279, ("hodu", 455)),
    Case("f32_pow", jf.power, floats((N,), (N,)), 280, ("hodu", 691)),
    Case("f32_less", jf.less, floats((N,), (N,)), 210, ("hodu", 435)),
    Case("f32_add_strided", plus_transposed, floats(SQUARE, SQUARE), 286, ("hodu", 780)),
    Case("f32_add_row", jf.add, floats(SQUARE, (SIDE,)), 187, ("hodu", 755)),
    Case("mul_goldilocks", jf.multiply, of(Goldilocks, N, operands=2), 555, ("boojum", 545)),
    Case("rle_16", rle, coins(1 << 16), 8, (CUB, 15.1)),
    Case("rle_coin_padded", rle, coins(N), 319),
    Case("rle_coin", rle_half, coins(N), 220, (CUB, 286), TORCH),
    Case("rle_long", partial(rle, size=size(17)), long_runs, 107, (CUB, 214), TORCH),
    Case("rle_distinct", rle, lambda: (words(N),), 310, (CUB, 389), TORCH),
    Case(
        "rle_goldilocks", rle_half, lambda: (Goldilocks(*coins(N)(), small=True),), 360, (CUB, 432)
    ),
    Case("inverse_koalabear", jf.inverse, of(KoalaBear, N), 192, None, with_galois(np.reciprocal)),
    Case("inverse_goldilocks", jf.inverse, of(Goldilocks, N), 548, ("boojum", 1096)),
    Case("inverse_goldilocks2", jf.inverse, of(Goldilocks2, N // 4), 311, ("boojum", 675)),
    Case("cumsum_koalabear", jf.cumsum, of(KoalaBear, N), 222),
    Case("cumsum_goldilocks", jf.cumsum, of(Goldilocks, N), 406, ("boojum", 994)),
    Case("cumprod_goldilocks", jf.cumprod, of(Goldilocks, N), 447, ("boojum", 1075)),
    Case("histogram_uniform", histogram, bins(BINS), 160),
    Case("histogram_skewed", histogram, bins(BINS, 0.9), 156),
    Case(
        "mul_koalabear",
        jf.multiply,
        of(KoalaBear, N, operands=2),
        live_peers=with_galois(np.multiply),
    ),
    Case("mul_ext", jf.multiply, of(KoalaBear4, N // 4, operands=2)),
    Case(
        "add_ext_strided",
        plus_transposed,
        lambda: (elements(KoalaBear4, SIDE // 2, 4099), elements(KoalaBear4, 4099, SIDE // 2)),
    ),
    Case(
        "add_backwards",
        lambda x, **how: jf.add(x, jf.View(x, N, -1, N - 1), **how),
        of(KoalaBear, N),
    ),
    Case("rle_short_rows", rle, coins(N // 64, 61)),
    Case("rle_medium_rows", rle, coins(N // 1024, 1000)),
    Case("inverse_ext", jf.inverse, of(jf.BabyBear4, N // 4 + 1)),
    Case("cumsum_ext", jf.cumsum, of(KoalaBear4, N // 4 + 1)),
    Case("cumsum_short_rows", jf.cumsum, of(KoalaBear, N // 16, 13)),
    Case("cumsum_columns", partial(jf.cumsum, axis=0), of(KoalaBear, N // 128, 100)),
    Case("cumprod_ext", partial(jf.cumprod, reverse=True), of(KoalaBear4, 5, N // 16)),
    Case("prod_ext", jf.prod, of(KoalaBear4, N // 4)),
    Case("powers_ext", partial(jf.powers, n=N // 4 - 1), of(KoalaBear4)),
    Case("histogram_bytes", partial(jf.histogram, length=256), bins(256)),
    Case("histogram_wide", partial(jf.histogram, length=size(22)), bins(size(22))),
    Case("histogram_wide_skewed", partial(jf.histogram, length=size(22)), bins(size(22), 0.9)),
    Case("multiplicities_uniform", jf.multiplicities, lookups(0)),
    Case("multiplicities_skewed", jf.multiplicities, lookups(0.9)),
    Case("sort", reference_only(jf.sort), of(KoalaBear, N // 4)),
    Case("argsort", reference_only(jf.argsort), of(KoalaBear, N // 4)),
    Case(
        "searchsorted",
        reference_only(jf.searchsorted),
        lambda: (jf.sort(elements(KoalaBear, 256)), elements(KoalaBear, N // 4)),
    ),
    Case(
        "rle_decode",
        reference_only(partial(jf.run_length_decode, size=N)),
        lambda: (elements(KoalaBear, N // 4), words(N // 4, below=5)),
    ),
]
