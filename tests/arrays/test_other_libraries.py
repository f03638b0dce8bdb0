"""Field arrays beside NumPy, JAX and other holders of numbers."""

import array
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Goldilocks as G
from jaxfield import KoalaBear as F
from tests.oracle import DATA, assert_same, random_arguments
from workloads.catalogue import ENTRIES


@pytest.mark.parametrize(
    "function",
    [
        np.dot,
        np.outer,
        np.convolve,
        lambda a, b: np.cumsum(a),
        lambda a, b: np.einsum("i,i", a, b),
        lambda a, b: np.concatenate([np.ones(2), b]),
    ],
)
def test_numpy_does_not_compute_outside_the_field(function):
    with pytest.raises(TypeError, match=r"numpy\.\w+ would compute outside KoalaBear"):
        function(F([-1, -2]), F([3, 4]))


def test_numpy_describes_and_compares():
    x = jf.KoalaBear4.ones((2, 3))
    assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, 1)) == ((2, 3), 2, 6, 3)
    assert np.array_equal(F([-1, 2]), [-1, 2]) and not np.array_equal(F([1, 1]), F(1))


def test_conversions_are_whole_or_refused(x64):
    assert jnp.asarray(G([7])).tolist() == [7]
    for large in (G([2**40 + 1]), [G(2**40 + 1)], [G([2**40 + 1]), jnp.ones(1, np.uint32)]):
        if x64:
            assert int(jnp.asarray(large).ravel()[0]) == 2**40 + 1
        else:
            with pytest.raises(ValueError, match="do not fit in uint32"):
                jnp.asarray(large)
    for x, dtype in [(F(2**24 + 1), np.float32), (G(2**53 + 1), float), (G(-1), np.int64)]:
        with pytest.raises(ValueError, match="do not fit"):
            np.asarray(x, dtype)


def test_psum():
    x = jf.Goldilocks2([[-1, 1]] * 5)
    total, count = jax.vmap(lambda x: jf.psum((x, 1), "i"), axis_name="i", out_axes=None)(x)
    assert_same(total, jf.Goldilocks2([-5, 5]))
    assert count == 5


def test_masked_values_are_refused_anywhere():
    masked = np.ma.array([1, 2], mask=[False, True])
    for call in (
        lambda: F([masked]),
        lambda: F([1, np.ma.masked]),
        lambda: F([1, 2]) + masked,
        lambda: jf.add(masked, 1),
        lambda: jf.sort([masked]),
        lambda: jf.where(masked, F(1), 2),
    ):
        with pytest.raises(TypeError, match="masked"):
            call()


def test_galois_arrays_must_be_of_the_same_field():
    """With the class attributes that galois documents, as importing it takes seconds."""

    def of_order(order):
        attributes = {"order": order, "name": f"GF({order})", "irreducible_poly": None}
        return np.array([3, 4]).view(type("FieldArray", (np.ndarray,), attributes))

    assert_same(F(of_order(F.modulus)) + of_order(F.modulus), F([6, 8]))
    for call in (F, lambda x: F([x]), lambda x: F(1) * x, lambda x: jf.add(x, 1)):
        with pytest.raises(TypeError, match=r"got elements of GF\(7\)"):
            call(of_order(7))


def test_equality_looks_at_any_holder_of_numbers():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return np.array([1, 5])

    for other in (Tensor(), range(1, 6, 4), array.array("i", [1, 5])):
        assert (F([1, 2]) == other).tolist() == [True, False]
    assert F(1) != "1" and F(1) not in [None]


def test_extension_elements_are_no_integers():
    for call in (lambda x: F.arange(4)[x], lambda x: jf.poly.reverse_bits(x, 2), F.from_words):
        with pytest.raises(TypeError, match="got KoalaBear4 elements"):
            call(jf.KoalaBear4(1))


def test_take_refuses_booleans():
    for indices in ([True, False, True], True, np.array([True] * 3), [jnp.array(True)]):
        with pytest.raises(TypeError, match="got booleans"):
            jf.take(F([4, 5, 6]), indices)


def test_roll_takes_any_shift():
    for shift in (2**32 + 2, np.array(2**32 + 2), 2**70 + 2):
        assert jf.roll(F.arange(5), shift).tolist() == np.roll(range(5), shift % 5).tolist()


@pytest.mark.parametrize("mode", ["wrap", "reflect", "symmetric"])
def test_padding_longer_than_the_array(mode):
    x, widths = np.arange(6).reshape(1, 2, 3), ((2, 1), (0, 5), (20_001, 7))
    np.testing.assert_array_equal(jf.pad(F(x), widths, mode).to_numpy(), np.pad(x, widths, mode))


def test_absurd_sizes_never_reach_xla():
    long = jax.eval_shape(lambda: F.zeros(2**32))
    for call in (
        lambda: jf.pad(F.ones(2), (0, 2**62)),
        lambda: jf.pad(F.ones((2, 2)), 2**30, "reflect"),
        lambda: F.zeros((2**40, 2**40, 0)),
        lambda: jax.eval_shape(lambda x: x[:, None] + x, long),
        lambda: jax.eval_shape(lambda x: jf.where(True, x[:, None], x), long),
    ):
        with pytest.raises(ValueError, match=f"between 0 and {2**40}"):
            call()


@pytest.mark.parametrize("implementation", [None, "reference"])
def test_strict_promotion_settings(implementation, rng):
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        for entry in ENTRIES.values():
            arguments = random_arguments(rng, entry.types(F, jf.KoalaBear4, (2,), 8))
            trace = jax.jit(entry.function, static_argnames="implementation").trace
            assert trace(*arguments, implementation=implementation).out_info is not None


def test_gradients_of_float_kernels(device):
    x = jnp.arange(256.0)

    def loss(x, **how):
        pairs = jf.multiply(jf.View(x, (255,), (1,), 1), jf.View(x, (255,), (1,)), **how)
        return pairs.sum() + (jf.transpose(x.reshape(16, 16), **how)[1] ** 2).sum()

    np.testing.assert_array_equal(jax.grad(loss)(x), jax.grad(loss)(x, implementation="reference"))


def test_objects_pickled_in_format_1_still_open():
    stored = pickle.loads((DATA / "objects_v1.pickle").read_bytes())
    params, tree = jf.poseidon2.SP1_KOALABEAR, stored["tree"]
    assert tree.params is params
    assert_same(tree.nodes, jf.merkle.commit(params, tree.columns).nodes)
    assert jf.merkle.verify(params, tree.root, (3, 8), [3], stored["opening"])
    assert int(stored["challenger"].sample(F)[1]) == 405443479
    assert isinstance(stored["proof"], jf.sumcheck.Proof)
