"""`python -m jaxfield`: checks a kernel against the reference, and proves a statement."""

from __future__ import annotations

import functools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import jaxfield as jf
from jaxfield.runtime import modules, nvrtc, platforms

POLYNOMIALS, ROWS = 100, 2**14


def _seconds_per_call(function: Callable[[], Any], calls: int) -> float:
    def queue() -> float:
        start = time.perf_counter()
        jax.block_until_ready([function() for _ in range(calls)])
        return (time.perf_counter() - start) / calls

    return statistics.median(queue() for _ in range(5))


def _fused_function_agrees(x: jf.FieldArray) -> bool:
    """On a GPU this generates a kernel, which needs the package's headers and NVRTC."""
    if platforms.default() == "cuda" and not nvrtc.library():
        print(nvrtc.MISSING)
        return True
    fused = jf.fuse(lambda x: x * x + 1, implementation="ffi")(x)
    print("A fused function of the first polynomial")
    return bool((fused == x * x + 1).all())


def _fibonacci(t: jf.Row) -> Iterator[object]:
    a, b = t.row
    yield t.is_first * (t.row - 1)
    yield t.is_transition * (t.next - [b, a + b])
    yield t.is_last * (b - t.public[0])


def _prove_and_verify() -> None:
    field, rows = jf.KoalaBear, [(1, 1)]
    while len(rows) < ROWS:
        rows.append((rows[-1][1], sum(rows[-1]) % field.modulus))
    air, trace, public = jf.Air(_fibonacci, width=2, num_public=1), field(rows).T, [rows[-1][1]]
    config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    print(f"A STARK that Fibonacci number {ROWS + 1} is {public[0]} modulo p", flush=True)
    proof = jf.stark.prove(config, air, trace, public)
    seconds = _seconds_per_call(lambda: jf.stark.prove(config, air, trace, public).to_bytes(), 1)
    jf.stark.verify(config, air, data := proof.to_bytes(), public, heights=[ROWS])
    conjectured, proven = map(int, proof.security)
    print(f"  proved in {seconds * 1e3:.1f} ms, and verified: {len(data)} bytes")
    print(f"  {conjectured} bits conjectured, {proven} proven")


def main() -> int:
    platform = platforms.default()
    kernels = {"cpu": f"CPU ({modules.SIMD_LEVEL})", "cuda": "CUDA"}
    print(f"JAX {jax.__version__}, device: {jax.devices()[0].device_kind}")
    print("kernels:", ", ".join(kernels[name] for name in sorted(modules.BUILT)))
    if reason := modules.obstacle(platform):
        print(f"This device runs the slower reference. {reason}")
        return 1
    if platform == "cpu" and "cuda" in modules.BUILT and modules.BUILT["cuda"].driver_version():
        advice = modules.obstacle("cuda") or 'For that, run: pip install "jax[cuda13]"'
        print(f"There is an NVIDIA driver, but JAX does not use the GPU. {advice}")

    variables, calls = (16, 3) if platform == "cpu" else (20, 50)
    shape = (1 << variables, POLYNOMIALS)
    table = np.random.default_rng().integers(jf.KoalaBear.modulus, size=shape, dtype=np.uint32)
    mle = jf.mle.from_host(table, field=jf.KoalaBear)
    point = jf.KoalaBear4.random(jax.random.key(0), variables)
    print(f"{POLYNOMIALS} KoalaBear polynomials of 2^{variables} entries at a KoalaBear4 point")

    jitted = jax.jit(jf.mle.eval_at_point, static_argnames="implementation")
    values = []
    for implementation in ("ffi", "reference"):
        evaluate = functools.partial(jitted, mle, point, implementation=implementation)
        values.append(evaluate().to_numpy())
        print(f"  {implementation:<9} {_seconds_per_call(evaluate, calls) * 1e6:10.0f} us")
    agree = np.array_equal(*values) and _fused_function_agrees(mle[0])
    print("The results agree." if agree else "THE RESULTS DIFFER.")
    if agree:
        _prove_and_verify()
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
