"""Indexing and rearranging, against NumPy on the canonical values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import BabyBear, Goldilocks, Goldilocks2, KoalaBear, KoalaBear4
from tests.oracle import Exact, assert_same

VALUES = np.arange(24, dtype=np.uint64).reshape(2, 3, 4) * np.uint64(2**33 + 1)
INDICES = [
    1,
    (-1, 2, np.int64(3)),
    (slice(None), slice(None, None, -2)),
    (..., None, 1),
    ([1, 0, 1],),
    (..., np.array([[3, 0]], ">u8")),
    (0, [True, False, True]),
    (np.array([0, 1]), slice(None), np.array([-4, 3])),
    ([],),
    (slice(1, 2), [2, 2, 0], slice(-3, 9)),
    (VALUES[..., 0] % np.uint64(3) == 0,),
    (True, 1),
    (None, slice(1, None), ..., slice(-3, 3)),
    (-2, slice(2, 1)),
]
REARRANGEMENTS = {
    "stack": lambda m, x: m.stack([x, x[::-1]], axis=-1),
    "concatenate": lambda m, x: m.concatenate([x, x[:, :1]], axis=1),
    "pad": lambda m, x: m.pad(x, ((0, 1), (2, 0), (0, 0)), constant_values=2**40),
    "pad_wrap": lambda m, x: m.pad(x, 1, "wrap"),
    "roll": lambda m, x: m.roll(x, -1, axis=-1),
    "flip": lambda m, x: m.flip(x, 1),
    "where": lambda m, x: m.where([True, False, True, False], x, 2**40),
    "take": lambda m, x: m.take(x, [2, 0], axis=1),
    "take_flat": lambda m, x: m.take(x, (23, 0)),
    "broadcast_to": lambda m, x: m.broadcast_to(x, (2, 2, 3, 4)),
    "reshape": lambda m, x: x.reshape(4, -1).T,
    "mT": lambda m, x: x.mT.ravel(),
}


@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_indexing(index, x64):
    x = Goldilocks(VALUES)
    assert x[index].tolist() == VALUES[index].tolist()
    replaced, added = jax.jit(lambda x: (x.at[index].set(2**40), x.at[index].add(2**40)))(x)
    expected = VALUES.copy()
    expected[index] = 2**40
    assert replaced.tolist() == x.at[index].set(2**40).tolist() == expected.tolist()
    np.add.at(expected := VALUES.copy(), index, np.uint64(2**40))
    assert added.tolist() == expected.tolist()


@pytest.mark.parametrize("name", REARRANGEMENTS)
def test_rearrangements(name, x64):
    function = REARRANGEMENTS[name]
    expected = function(np, VALUES).tolist()
    assert function(jf, Goldilocks(VALUES)).tolist() == expected
    assert jax.jit(lambda x: function(jf, x))(Goldilocks(VALUES)).tolist() == expected


def test_a_prime_field_joins_its_extension():
    mixed = jf.concatenate([KoalaBear([5]), KoalaBear4([[1, 2, 3, 4]])])
    assert mixed.tolist() == [[5, 0, 0, 0], [1, 2, 3, 4]]
    assert mixed.at[1].set(KoalaBear(7)).tolist() == [[5, 0, 0, 0], [7, 0, 0, 0]]
    with pytest.raises(TypeError, match="cannot store KoalaBear4"):
        KoalaBear([1]).at[0].set(mixed[1])
    with pytest.raises(TypeError, match="cannot mix KoalaBear and BabyBear"):
        jf.stack([KoalaBear(1), BabyBear(1)])
    with pytest.raises(ValueError, match="mode must be"):
        jf.pad(mixed, 1, "mean")


@pytest.mark.parametrize("index", [9, -5, [0, 4], np.uint64(2**32), 2**70], ids=str)
def test_a_concrete_index_out_of_range_raises(index):
    x = KoalaBear.arange(4)
    for use in (
        x.__getitem__,
        x.at.__getitem__,
        lambda i: jf.take(x, i),
        lambda i: x[None][..., i],
    ):
        with pytest.raises(IndexError, match="out of bounds"):
            use(index)


def test_an_eager_loop_compiles_once(caplog):
    x = Goldilocks.arange(50)

    def step(i):
        return x.at[i].set(x[i : i + 3][2]).tolist()[i]

    step(0)
    with jax.log_compiles():
        assert [step(i) for i in range(1, 9)] == [*range(3, 11)]
    assert not caplog.records


def test_bad_masks_and_slices():
    x = KoalaBear.arange(4)
    with pytest.raises(IndexError, match=r"mask of shape \(3,\) does not match the axes \(4,\)"):
        x[np.ones(3, bool)]
    with pytest.raises(TypeError, match="a mask cannot be traced"):
        jax.jit(lambda x: x[x == 1])(x)
    with pytest.raises(TypeError, match="a slice bound must be a Python integer, got a traced"):
        jax.jit(lambda i: x[i:])(1)


def test_rolling_by_a_traced_shift():
    assert jax.jit(jf.roll)(KoalaBear.arange(4), 1).tolist() == [3, 0, 1, 2]


def test_a_concrete_jax_index_out_of_range_raises():
    with pytest.raises(IndexError, match="index 99999 is out of bounds"):
        KoalaBear.arange(4)[jnp.arange(100000)]
    with pytest.raises(IndexError, match="index 9 is out of bounds for axis 0 of length 4"):
        KoalaBear.arange(4)[jnp.array([1, 9])]


def test_a_traced_index_out_of_range_gives_valid_words(device):
    x, far = Goldilocks([1, 2, 3, -1]), jnp.array([9, 1])
    assert_same(jax.jit(jf.take)(x, far), Goldilocks([-1, 2]))
    assert_same(jax.jit(lambda i: x.at[i].set([7, 8]))(far), Goldilocks([1, 8, 3, -1]))
    assert_same(jax.jit(lambda i: x.at[i].add([7, 8]))(far), Goldilocks([1, 10, 3, -1]))


def test_updates_at_repeated_indices(field, device, rng):
    x, values = Exact.random(rng, field, 3), Exact.random(rng, field, 3000)
    index = rng.integers(3, size=3000)
    last, total = x.values.copy(), x.values.copy()
    last[index] = values.values
    np.add.at(total, index, values.values)
    both = jax.jit(lambda x, i, v: (x.at[i].set(v), x.at[i].add(v)))(x.array, index, values.array)
    assert_same(both[0], Exact(field, last))
    assert_same(both[1], Exact(field, total))


def test_iteration_and_truth():
    x = Goldilocks2([[1, 2], [0, 0]])
    assert [element.tolist() for element in x] == [[1, 2], [0, 0]]
    assert (len(x), x.size, x.ndim, bool(x[0]), bool(x[1]), 0 in x) == (2, 2, 1, True, False, True)
    with pytest.raises(TypeError):
        iter(x[0])
    with pytest.raises(AttributeError):
        x.planes = ()


def test_an_array_is_a_pytree_with_the_logical_shape(field, rng):
    exact = Exact.random(rng, field, (3, 5))
    columns = jax.vmap(lambda column: column[0] + column[2], in_axes=-1)(exact.array)
    assert_same(columns, exact[0] + exact[2])
    total, _ = jax.lax.scan(lambda carry, row: (carry + row, None), field.zeros(5), exact.array)
    assert_same(total, exact.sum(0))
