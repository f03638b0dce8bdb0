"""`python -m tests.stress.every_kernel FIELD PART PARTS` makes one share of the calls that
launch every CUDA kernel at its tiles' edges.
"""

import functools
import itertools
import sys

import jax
import numpy as np

import jaxfield as jf
from tests.oracle import random_arguments
from workloads.catalogue import ENTRIES, fresh
from workloads.constraints import random_function

EF, (part, parts) = getattr(jf, sys.argv[1]).extension, map(int, sys.argv[2:])
F, rng, numbers = EF.base, np.random.default_rng(0), itertools.count()
long_program, partial = random_function(rng, 300, 4), functools.partial
XLAS_OWN = {"negative", "sort", "argsort", "searchsorted", "run_length_decode", "poly.reverse_bits"}


def run(name, function, types):
    if next(numbers) % parts != part:
        return
    print(F, part, name, types, file=sys.stderr, flush=True)
    arguments = random_arguments(rng, types)
    # Reading the results back lets initcheck see any word that was left unwritten.
    jax.device_get(jax.jit(partial(function, implementation="ffi"))(*arguments))


for name, entry in ENTRIES.items():
    if name in XLAS_OWN:
        continue
    # A second pairing would only compile the same generated kernel for other types.
    other = F if name.startswith(("sumcheck", "fuse")) else EF
    for A, batch, odd, whole in [
        (F, (3,), 3, 2),
        (other, (2,), 255, 256),
        (F, (2,), 8193, 4096),
        (other, (), 2048, 2**15),
    ]:
        n = whole if entry.power_of_two else odd
        run(name, entry.function, entry.types(A, EF, batch, n))

for function, *types in [
    (jf.mle.eval_at_point, (F, (9, 2**18)), (EF, (18,))),
    (jf.mle.eval_at_eq, (F, (9, 2**18 - 1)), (EF, (2**18,))),
    (jf.vecdot, (EF, (2**18 + 1, 9)), (EF, (9,))),
    (jf.vecdot, (EF, (2**16 + 1, 33)), (EF, (33,))),
    (partial(jf.powers, n=4097), (EF, (3,))),
    (partial(jf.vecdot, axis=0), (EF, (129, 5)), (F, (129, 5))),
    (partial(jf.cumprod, axis=0), (EF, (257, 3))),
    (partial(jf.swapaxes, axis1=0, axis2=1), (F, (33, 9, 32))),
    (jf.transpose, (F, (132, 260))),
    (jf.transpose, (F, (132, 257))),
    (lambda x, **how: jf.add(x, jf.View(x, (65, 65), (1, 65)), **how), (F, (65, 65))),
    (partial(jf.run_length_encode, size=2**14), (2, (2**18 + 1,))),
    (lambda x, y, **how: jf.run_length_encode((x, y), **how), (EF, (4097,)), (2, (4097,))),
    (partial(jf.histogram, length=1000), (1001, (2, 1025))),
    (partial(jf.histogram, length=8000), (8000, (8193,))),
    (partial(jf.histogram, length=2**16), (2**16, (2**16 + 1,))),
    (partial(jf.histogram, length=2**20), (2**20, (2**15 + 1,))),
    (partial(jf.powers, n=31), (EF, (129,))),
    (jf.mle.fold, (F, (8200,)), (EF, ())),
    (jf.multiplicities, (F, (1025,)), (F, (2, 4099))),
    (partial(jf.poly.ntt, log_blowup=1, input_order="bit_reversed"), (F, (3, 2**15))),
    (lambda a, b, **how: jf.fuse(long_program, **how)(a, b), (F, (129,)), (EF, (129,))),
    (
        lambda a, b, z, **how: jf.sumcheck.prove(long_program, [a, b], fresh(a), eq_point=z, **how),
        (F, (65,)),
        (EF, (65,)),
        (EF, (7,)),
    ),
]:
    run("other shapes", function, types)
