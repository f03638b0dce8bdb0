"""Arrays past 2^32 words, repeats, threads and exhausted memory. It needs 80 GB of GPU memory."""

import concurrent.futures
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4, mle, poly
from jaxfield.poseidon2 import SP1_KOALABEAR
from tests.oracle import assert_same_words, random_arguments, random_array
from workloads.catalogue import ENTRIES, fresh

ROWS, N = 257, 2**24
POINT = KoalaBear.arange(24) + 2
partial = functools.partial

# Each gives row i of its result from row i of the table alone.
BY_ROW = {
    "evaluation": lambda x, **how: mle.eval_at_point(x, POINT, **how),
    "sum": partial(jf.sum, axis=-1),
    "prod": partial(jf.prod, axis=-1),
    "fold": partial(mle.fold, beta=3),
    "binary": lambda x, **how: jf.multiply(x, x, **how),
    "inverse": jf.inverse,
    "scan": jf.cumsum,
    "runs": lambda x, **how: jf.run_length_encode(x, 4, **how)[1],
    "histogram": lambda x, **how: jf.histogram((x == 5).astype(np.int32), 2, **how)[0],
    "multiplicities": lambda x, **how: jf.multiplicities(KoalaBear([1, 5]), x, **how)[0],
    "ntt": poly.ntt,
    "bit_reverse": poly.bit_reverse,
    "permute": lambda x, **how: jf.poseidon2.permute(
        SP1_KOALABEAR, x.reshape(len(x), -1, 16), **how
    ),
    "merkle": lambda x, **how: (
        jf.merkle.commit(SP1_KOALABEAR, x.reshape(len(x), 256, -1), **how).root
    ),
    "fuse": lambda x, **how: jf.fuse(lambda a: a * a + 1, **how)(x),
}


@functools.partial(jax.jit, static_argnums=0)
def ones_then(rows, last):
    """Ones, but for the very last element."""
    return KoalaBear.ones((rows, N)).at[-1, -1].set(last)


@pytest.mark.parametrize("name", BY_ROW)
def test_the_last_of_more_than_2_to_the_32_words(name):
    def last_row(table):
        return jax.tree.map(lambda x: x[-1], BY_ROW[name](table, implementation="ffi"))

    last_row = jax.jit(last_row)
    changed = jax.block_until_ready(last_row(ones_then(ROWS, 5)))
    assert_same_words(changed, last_row(ones_then(1, 5)))
    assert not np.array_equal(*jax.tree.leaves([changed, last_row(ones_then(1, 1))]))


def test_across_the_rows_of_more_than_2_to_the_32_words():
    table = ones_then(ROWS, 5)
    assert int(jf.vecdot(table, KoalaBear.ones(ROWS), 0)[-1]) == ROWS + 4
    assert jax.jit(lambda x: x.T[-1, -2:])(table).tolist() == [1, 5]
    assert int(jax.jit(lambda x: jf.cumsum(x, 0)[-1, -1])(table)) == ROWS + 4
    for function in (lambda x: x[-1], jf.sum):  # the last pair adds 4 to the slope
        assert jf.sumcheck.round_polynomial(function, [table])[1].tolist() == [4, 0, 0, 0]


def test_tables_of_more_than_2_to_the_32_words():
    points = KoalaBear.arange(ROWS * 24).reshape(ROWS, 24) + 1
    assert jax.jit(lambda z: jax.vmap(mle.partial_lagrange)(z)[-1, -1])(points) == jf.prod(
        points[-1]
    )
    bases = KoalaBear.arange(2**20 + 1)
    assert jax.jit(lambda x: jf.powers(x, 4096)[-1, -1])(bases) == bases[-1] ** 4095
    geq = jax.vmap(lambda threshold: mle.partial_geq(KoalaBear, threshold, 24))
    assert jax.jit(lambda t: geq(t)[-1, -2:])(jnp.full(ROWS, N - 1)).tolist() == [0, 1]


def test_a_generated_prover_over_more_than_2_to_the_32_words():
    def prove(table):
        _, proof = jf.sumcheck.prove(lambda x: x[0] + x[4], [table], fresh(table))
        return proof.evaluations[0][-1], mle.eval_at_point(table[-1], proof.point)

    table = jax.jit(lambda: KoalaBear.ones((5, 2**30)).at[-1, -1].set(5))()
    value, expected = jax.jit(prove)(table)
    assert value == expected and value != 1


@pytest.mark.parametrize("name", ENTRIES)
def test_200_repeats_in_four_threads(name, rng):
    entry = ENTRIES[name]
    n = 2**16 if entry.power_of_two else 2**17 + 3
    arguments = random_arguments(rng, entry.types(KoalaBear, KoalaBear4, (3,), n))
    function = jax.jit(partial(entry.function, implementation="ffi"))
    first = function(*arguments)

    @jax.jit
    def differs(a, b):
        return jnp.array(jax.tree.leaves(jax.tree.map(lambda x, y: (x != y).any(), a, b))).any()

    def repeat(_):
        return any(jax.device_get([differs(function(*arguments), first) for _ in range(50)]))

    assert not differs(first, first)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(repeat, range(4)))


def test_running_out_of_memory_leaves_the_process_usable(rng):
    x = random_array(rng, KoalaBear, (2**14, 4))
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        poly.ntt(x, log_blowup=22).block_until_ready()
    assert_same_words(poly.intt(poly.ntt(x)), x)
