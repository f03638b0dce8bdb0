"""Making arrays, and getting their values back."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import BabyBear, Goldilocks, Goldilocks2, KoalaBear, KoalaBear4
from tests.oracle import DATA, FIELDS, PRIMES, Exact, assert_same

P = Goldilocks.modulus
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i2", ">u4", ">i8", ">u8"]


def extremes(dtype, size):
    limits = np.iinfo(dtype)
    return np.resize(np.array([limits.min, limits.max, limits.max // 2 + 1, 0, 1], dtype), size)


def test_parameters():
    table = [(F.modulus, F.generator, F.two_adicity, F.extension.non_residue) for F in PRIMES]
    assert table == [(2130706433, 3, 24, 3), (2013265921, 31, 27, 11), (P, 7, 32, 7)]
    assert [int(F.root_of_unity(8)) for F in PRIMES] == [
        1748172362,
        1592366214,
        18446744069397807105,
    ]
    with pytest.raises(ValueError, match=r"at most 2\^24"):
        KoalaBear.root_of_unity(2**25)


@pytest.mark.parametrize("F", PRIMES, ids=str)
@pytest.mark.parametrize("size", [5, 300])
def test_every_numpy_dtype_reduces_exactly(F, size, x64):
    for dtype in DTYPES:
        values = extremes(dtype, 2 * size)[::-2]
        values.flags.writeable = False
        assert F(values).tolist() == [int(v) % F.modulus for v in values]


@pytest.mark.parametrize("F", PRIMES, ids=str)
def test_jax_arrays_reduce_exactly(F, x64, device):
    for dtype in ["i1", "u2", "i4", "u4"] + ["i8", "u8"] * x64:
        values = extremes(dtype, 5)
        result = jax.jit(lambda v: F(v, small=not x64))(values)
        assert result.tolist() == [int(v) % F.modulus for v in values]


def test_python_integers_of_any_size(field, x64):
    values = [[-(3**k), 2**200 + k, 2**63, -1, 0][: field.degree] for k in range(50, 53)]
    assert field(values).tolist() == [[v % field.modulus for v in row] for row in values]
    assert int(field(-1)) == field.modulus - 1


def test_64_bit_values_survive_without_x64():
    assert Goldilocks(np.array([P - 1, 2**32 + 5], np.uint64)).tolist() == [P - 1, 2**32 + 5]
    assert Goldilocks([P - 1, 1]).tolist() == [P - 1, 1]
    assert Goldilocks([np.uint64(P - 1), -2]).tolist() == [P - 1, P - 2]


def test_goldilocks_refuses_values_that_jax_may_have_cut():
    cut = np.array([P - 1, 2**32 + 5], np.uint64)
    for function in (Goldilocks, Goldilocks2, lambda v: Goldilocks(1) + v):
        with pytest.raises(TypeError, match=r"jax_enable_x64.*small=True"):
            jax.jit(function)(cut)


def test_writing_to_the_source_does_not_change_the_array():
    source = np.ones(1 << 22, np.uint32)
    array, words = KoalaBear(source), KoalaBear.from_words(source)
    source[:] = 7
    assert (array.to_numpy() == 1).all()
    assert (words.to_words() == 1).all()


@pytest.mark.parametrize(
    "values",
    [1.0, [1, 2.0], np.ones(2), "12", None, 1j, np.ma.array([1, 2], mask=[0, 1]), lambda: 0],
    ids=range(8),
)
def test_anything_but_integers_is_refused(values):
    with pytest.raises(TypeError, match="expected integers"):
        KoalaBear(values)


def test_other_bad_values():
    with pytest.raises(TypeError, match="float32"):
        KoalaBear(jnp.ones(2))
    with pytest.raises(ValueError, match=r"4 coefficients.*\(3,\)"):
        KoalaBear4([1, 2, 3])
    with pytest.raises(TypeError, match="BabyBear elements as KoalaBear"):
        KoalaBear(BabyBear(1))
    with pytest.raises(TypeError, match="not KoalaBear4 in KoalaBear"):
        KoalaBear4(1).astype(KoalaBear)
    with pytest.raises(ValueError, match="number of elements"):
        KoalaBear.zeros((2**30, 2**30))
    with pytest.raises(ValueError, match="no integer"):
        int(KoalaBear4([1, 1, 0, 0]))
    with pytest.raises(ValueError, match="do not fit in uint32"):
        np.asarray(Goldilocks([2**40]), np.uint32)


def test_lists_of_arrays():
    a, b = KoalaBear(1), KoalaBear4([1, 2, 3, 4])
    assert KoalaBear([[a, 2], [jnp.int32(-1), a]]).tolist() == [[1, 2], [KoalaBear.modulus - 1, 1]]
    assert KoalaBear4([b, a]).tolist() == [[1, 2, 3, 4], [1, 0, 0, 0]]
    assert_same(KoalaBear4(b.coefficients()), b)


def test_constructors(field, x64):
    assert_same(field.zeros((2, 0, 3)), Exact(field, np.zeros((2, 0, 3, field.degree), object)))
    assert_same(field.ones(2), Exact(field.base, [[1], [1]]).astype(field))
    assert_same(field.arange(3), Exact(field.base, [[0], [1], [2]]).astype(field))
    assert field.base([]).shape == (0,)


def test_random_does_not_depend_on_x64():
    key = jax.random.key(3)
    plain = Goldilocks2.random(key, 5)
    with jax.enable_x64(True):
        assert_same(Goldilocks2.random(key, 5), plain)


@pytest.mark.parametrize("shape", [(), (0,), (3, 100)])
def test_round_trips(field, shape, rng):
    exact = Exact.random(rng, field, shape)
    x, size = exact.array, 4 * field.coefficient_words
    assert x.to_numpy().dtype == np.dtype(f"u{size}")
    assert x.to_bytes() == b"".join(int(v).to_bytes(size, "little") for v in exact.values.flat)
    assert_same(field(np.asarray(x)), x)
    assert_same(field.from_bytes(x.to_bytes(), shape), x)
    assert_same(field.from_words(x.to_words()), x)
    assert_same(pickle.loads(pickle.dumps(x)), x)
    assert_same(copy.deepcopy(x), x)


def test_words_are_the_packed_montgomery_form(x64):
    words = KoalaBear4([[1, 2, 0, -1]]).to_words()
    assert words.tolist() == [[(v << 32) % KoalaBear.modulus for v in (1, 2, 0, -1)]]
    assert np.from_dlpack(jax.device_put(words, jax.devices("cpu")[0])).dtype == np.uint32
    assert KoalaBear4.from_words(words.view(np.int32)).tolist() == [[1, 2, 0, 2130706432]]
    assert_same(KoalaBear.from_words(np.uint32([KoalaBear.modulus])), KoalaBear([0]))
    unreduced = np.array([P + 5, 2**40], np.uint64)
    for wide in [unreduced] + [jnp.asarray(unreduced)] * x64:
        assert_same(Goldilocks.from_words(wide), Goldilocks([5, 2**40]))
        assert_same(Goldilocks2.from_words(wide), Goldilocks2([5, 2**40]))
    with pytest.raises(ValueError, match="4 32-bit words"):
        KoalaBear4.from_words(np.zeros(3, np.uint32))


def test_words_from_a_list():
    assert_same(KoalaBear4.from_words(KoalaBear4(7).to_words().tolist()), KoalaBear4(7))
    with pytest.raises(ValueError, match="does not fit in uint32"):
        KoalaBear.from_words([2**32])


@pytest.mark.parametrize("excess", [0, 5])
def test_from_bytes_refuses_a_second_encoding(field, excess):
    size = 4 * field.coefficient_words
    data = bytes(3 * size) + (field.modulus + excess).to_bytes(size, "little") + bytes(16 * size)
    with pytest.raises(ValueError, match=rf"word 3 \(byte {3 * size}\)"):
        field.from_bytes(data)
    with pytest.raises(ValueError, match=f"the data has {20 * size - 1} bytes"):
        field.from_bytes(data[:-1])
    with pytest.raises(ValueError, match="end at byte"):
        field.from_bytes(data, (3,))


def test_pickles_of_format_1_still_open():
    stored = pickle.loads((DATA / "arrays_v1.pickle").read_bytes())
    assert list(stored) == FIELDS[:6]
    for F, array in stored.items():
        assert_same(array, -F.arange(6).reshape(2, 3))


def test_repr():
    assert repr(KoalaBear(-1)) == "KoalaBear(2130706432)"
    assert repr(Goldilocks2([[1, 2]])) == "Goldilocks2([[1, 2]])"
    assert repr(KoalaBear.zeros((0, 2))) == "KoalaBear([], shape=(0, 2))"
    huge = "KoalaBear([   0,    1,    2, ..., 4997, 4998, 4999], shape=(5000,))"
    assert repr(KoalaBear.arange(5000)) == huge
    assert repr(jax.eval_shape(lambda: BabyBear.ones(3))) == "BabyBear(traced, shape=(3,))"
    assert isinstance(KoalaBear(1), jf.FieldArray)


def test_elements_of_another_prime_are_no_integers():
    x = jf.BabyBear([1, 2])
    for call in (jf.KoalaBear, lambda x: jf.KoalaBear([[3, 4], x]), jf.KoalaBear.from_words):
        for values in (x, [*x]):
            with pytest.raises(TypeError):
                call(values)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint32])
def test_a_shift_of_any_dtype(dtype):
    x = jf.KoalaBear.arange(300)
    for shift in (np.iinfo(dtype).min, np.iinfo(dtype).max):
        for roll in (jf.roll, jax.jit(jf.roll)):
            assert roll(x, dtype(shift)).tolist() == np.roll(np.arange(300), shift % 300).tolist()


def test_at_takes_one_index():
    with pytest.raises(TypeError, match=r"write x.at\[i, j\]"):
        jf.KoalaBear.ones((2, 2)).at[0][1]


def test_a_mapped_view_stays_inside_its_array():
    view = jf.View(jf.KoalaBear.ones((2, 4)), 8, 1)
    with pytest.raises(ValueError, match="but the array has 4"):
        jax.vmap(lambda view: jf.add(view, 1))(view)
