"""What raises outside `jit` raises under it too."""

import jax
import jax.numpy as jnp
import pytest

import jaxfield as jf
from jaxfield import KoalaBear as F
from jaxfield import poly
from tests.oracle import RUN_TIME_ERRORS, assert_same_words

# the message, a function, a good argument and a bad one
CASES = {
    "interpolate": ("distinct", lambda x: poly.interpolate(F([x, 1]), F([2, 3])), 2, 1),
    "ntt": ("not be zero", lambda x: poly.ntt(F([1, 2]), shift=x), 3, 0),
    "lde": ("not be zero", lambda x: poly.lde(F([1, 2]), 1, shift=x), 3, 0),
    "barycentric": ("not be zero", lambda x: poly.barycentric(F([1, 2]), 5, shift=x), 3, 0),
    "fri_fold": ("not be zero", lambda x: poly.fri_fold(F([1, 2]), 5, shift=x), 3, 0),
    "less": (r"in \[0, p\)", lambda x: F([1, 2]) < x, 2, -1),
    "searchsorted": (r"in \[0, p\)", lambda x: jf.searchsorted(F([1, 2]), x), 2, 2**31 - 1),
}


@pytest.mark.parametrize("name", CASES)
def test_eagerly_and_under_transformations(name, device):
    message, function, good, bad = CASES[name]
    with pytest.raises(ValueError, match=message):
        function(jnp.int32(bad))
    exported = jf.export(function, jnp.int32(good)).call
    for run in (jax.jit(function), exported):
        with pytest.raises(RUN_TIME_ERRORS, match=message):
            jax.block_until_ready(run(jnp.int32(bad)))
        assert_same_words(run(jnp.int32(good)), function(good))
    mapped = jax.jit(jax.vmap(function))
    with pytest.raises(RUN_TIME_ERRORS, match=message):
        jax.block_until_ready(mapped(jnp.array([good, bad])))
    assert_same_words(jax.tree.map(lambda x: x[1], mapped(jnp.array([good] * 2))), function(good))


def test_the_usual_calls_of_a_prover_have_no_check():
    def prove(x):
        c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
        return poly.lde(x, 1, shift=3), c.grind(16)

    assert "jaxfield_fail" not in jax.jit(prove).lower(F.ones(4)).as_text()
    hard = jax.jit(lambda c: c.grind(27)).lower(jf.Challenger(jf.poseidon2.SP1_KOALABEAR))
    assert "no KoalaBear element is a witness for 27 bits" in hard.as_text()
