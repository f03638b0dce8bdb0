import functools
import itertools

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import BabyBear, Goldilocks, KoalaBear, KoalaBear4, poly
from tests import known_answers, sampling
from tests.oracle import (
    PRIMES,
    Exact,
    assert_gpu_matches_cpu,
    assert_same,
    canonical,
    custom_calls,
    random_array,
)

ORDERS = list(itertools.product(["natural", "bit_reversed"], repeat=2))


def order(n, name="bit_reversed"):
    axes = (2,) * (n.bit_length() - 1)
    return np.arange(n).reshape(axes).T.ravel() if name == "bit_reversed" else np.arange(n)


def domain(field, n, shift=1, root=None):
    p = field.modulus
    root = root or pow(field.generator, (p - 1) // n, p)
    return Exact(field.base, [[shift * pow(root, j, p)] for j in range(n)])


def horner(coeffs, z):
    total = (coeffs.sum() + z) * 0
    for i in reversed(range(coeffs.shape[-1])):
        total = total * z + coeffs[..., i]
    return total


@known_answers.for_cases("ntt", "encode", "coset_dft", "intt", "coset_lde")
def test_known_answers(case, implementation):
    [x], params = known_answers.inputs(case).values(), dict(case["params"])
    params.pop("axis", None)
    if case["op"] == "coset_lde":
        assert params.pop("input_order") == "natural"
    function = {"intt": poly.intt, "coset_lde": poly.lde}.get(case["op"], poly.ntt)
    known_answers.assert_output(case, function(x, **params, implementation=implementation))


@sampling.fields
def test_against_the_naive_transform(field, implementation, rng):
    sizes = [(3, 1)] + [(0, 0), (0, 2), (1, 0), (2, 5), (4, 0), (5, 1), (7, 0)] * (
        implementation == "ffi"
    )
    for (bits, log_blowup), orders in zip(sizes, itertools.cycle(ORDERS)):
        n, size = 1 << bits, 1 << bits + log_blowup
        coeffs, shift = Exact.random(rng, field, (3, n)), int(rng.choice([1, 2**40 + 1]))
        root = int(field.root_of_unity(size) ** int(rng.integers(16) * 2 + 1))
        values = horner(coeffs[:, None], domain(field, size, shift, root))[
            :, order(size, orders[1])
        ]
        how = {"shift": shift, "root": root, "implementation": implementation}
        given = coeffs[:, order(n, orders[0])].array
        result = poly.ntt(
            given, log_blowup=log_blowup, input_order=orders[0], output_order=orders[1], **how
        )
        assert_same(result, values)
        back = poly.intt(result, input_order=orders[1], output_order=orders[0], **how)
        assert_same(back, coeffs.padded(size)[:, order(size, orders[0])])


@pytest.mark.parametrize("F", [BabyBear, Goldilocks], ids=str)
@pytest.mark.parametrize("bits", [6, 8, 9, 10, 11, 12, 13, 14, 15, 17, 19])
def test_every_length_at_sample_points(F, bits, device, rng):
    coeffs = random_array(rng, F, (3, 1 << bits))
    for input_order, output_order in ORDERS:
        log_blowup, shift = int(rng.integers(3)), int(rng.choice([1, 5]))
        size = 1 << bits + log_blowup
        given = coeffs if input_order == "natural" else poly.bit_reverse(coeffs)
        values = poly.ntt(
            given,
            log_blowup=log_blowup,
            shift=shift,
            input_order=input_order,
            output_order=output_order,
        )
        places, root = rng.integers(size, size=6), int(F.root_of_unity(size))
        points = [shift * pow(root, int(j), F.modulus) for j in order(size, output_order)[places]]
        expected = poly.evaluate(coeffs, F(points)[:, None])
        np.testing.assert_array_equal(
            canonical(values)[:, places].swapaxes(0, 1), canonical(expected)
        )
        back = poly.intt(values, shift=shift, input_order=output_order)
        np.testing.assert_array_equal(
            canonical(back), np.pad(canonical(coeffs), ((0, 0), (0, size - (1 << bits)), (0, 0)))
        )


@pytest.mark.parametrize("F", [KoalaBear4, Goldilocks], ids=str)
@pytest.mark.parametrize(("rows", "bits"), [(1, 23), (5, 21), (70001, 3), (4099, 7), (300, 14)])
def test_large_transforms_match_the_cpu(F, rows, bits, gpu, rng):
    x = random_array(rng, F, (rows, 1 << bits))
    for i, (input_order, output_order) in enumerate(ORDERS):
        how = {"input_order": input_order, "output_order": output_order, "log_blowup": i % 2}
        assert_gpu_matches_cpu(functools.partial(poly.ntt, **how), x)
    assert_gpu_matches_cpu(functools.partial(poly.intt, shift=3), x)
    assert_gpu_matches_cpu(poly.bit_reverse, x)


@pytest.mark.parametrize(
    ("F", "bits"), [(BabyBear, 25), (BabyBear, 27), (Goldilocks, 26), (Goldilocks, 28)], ids=str
)
def test_long_transforms_in_natural_order(F, bits, gpu, rng):
    assert_gpu_matches_cpu(poly.ntt, random_array(rng, F, (1 << bits,)))


@pytest.mark.parametrize("F", [BabyBear, Goldilocks], ids=str)
@pytest.mark.parametrize("bits", [21, 22, 23, 24])
def test_long_transforms_from_reversed_order(F, bits, gpu, rng):
    inverse = functools.partial(poly.intt, shift=3, input_order="bit_reversed")
    assert_gpu_matches_cpu(inverse, random_array(rng, F, (3, 1 << bits)))


@pytest.mark.parametrize("bits", [1, 2, 3, 4, 5, 10, 16])
def test_goldilocks_carries_match_the_cpu(bits, gpu, rng):
    """Random words almost never carry into a full word, or land between p and 2^64."""
    p = Goldilocks.modulus
    near_powers = [(sign * 2**k + d) % p for k in range(96) for sign in (1, -1) for d in (-1, 0, 1)]
    for pool in ([0, p - 1], [0, 0, 0, 1, 2**32 - 1, 2**32, p - 2**32, p - 1], near_powers):
        x = Goldilocks(rng.choice(np.array(pool, np.uint64), (2**18 >> bits, 1 << bits)))
        for given in (x, poly.intt(x), poly.ntt(x, shift=2)):
            assert_gpu_matches_cpu(poly.ntt, given)
            assert_gpu_matches_cpu(functools.partial(poly.ntt, shift=-1, log_blowup=1), given)
            assert_gpu_matches_cpu(functools.partial(poly.intt, shift=2), given)


def test_reversed_indices():
    places = poly.reverse_bits(np.arange(16, dtype=">i8"), 4)
    np.testing.assert_array_equal(places, order(16).astype(np.uint32), strict=True)
    assert poly.reverse_bits([2**32 - 2], 32).tolist() == [2**31 - 1]
    assert jax.jit(lambda i: poly.reverse_bits(i, 2))(5) == 2
    for outside in (-1, 4, 2**70):
        with pytest.raises(IndexError, match=f"index {outside} is outside a row of 2\\^2"):
            poly.reverse_bits([0, outside], 2)


def test_barycentric_with_many_rows(pairing, device, rng):
    coeffs, z = Exact.random(rng, pairing[0], (70, 1, 4)), Exact.random(rng, pairing[1], 3)
    points = domain(pairing[0], 4, 3)
    z.values[0], z.values[1] = points[-1].astype(pairing[1]).values, 0
    values = horner(coeffs[:, :, None], points)
    assert_same(poly.barycentric(values.array, z.array, 3), horner(coeffs, z))
    mapped = jax.vmap(lambda row: poly.barycentric(row, z.array, 3))
    assert_same(mapped(values.array), horner(coeffs, z))
    assert not any("ntt" in line for line in custom_calls(mapped, values.array))


@pytest.mark.parametrize("n", [2, 8, 32, 512])
def test_cosets_of_many_short_rows(n, device, rng):
    x = random_array(rng, KoalaBear, (37, n))
    for function in (poly.intt, functools.partial(poly.lde, log_blowup=2)):
        rows = [function(x[i], shift=3) for i in range(len(x))]
        assert_same(function(x, shift=3), jf.stack(rows))


def test_edge_cases(implementation):
    ntt = functools.partial(poly.ntt, implementation=implementation)
    second = [int(ntt(F([0, 1, 0, 0, 0, 0, 0, 0]))[1]) for F in PRIMES]
    assert second == [1748172362, 1592366214, 18446744069397807105]
    assert ntt(KoalaBear([7]), log_blowup=2).tolist() == [7, 7, 7, 7]
    assert ntt(KoalaBear.zeros((0, 4)), log_blowup=1).shape == (0, 8)


@pytest.mark.parametrize("bits", [2, 16])
def test_mapped_shifts_share_one_table(bits, device, rng):
    x, shifts = random_array(rng, KoalaBear4, (2, 1 << bits)), KoalaBear([3, 1, 7])
    for function in (
        functools.partial(poly.ntt, log_blowup=1, input_order="bit_reversed"),
        poly.intt,
    ):
        mapped = jax.vmap(lambda shift, function=function: function(x, shift=shift))
        assert_same(mapped(shifts), jf.stack([function(x, shift=s) for s in (3, 1, 7)]))
        assert sum("jaxfield_ntt" in line for line in custom_calls(mapped, shifts)) == 1


@pytest.mark.parametrize("bits", [*range(9), 13, 17])
def test_bit_reverse(bits, implementation, rng):
    x = random_array(rng, Goldilocks, (3, 1 << bits))
    result = poly.bit_reverse(x, implementation=implementation)
    np.testing.assert_array_equal(result, x.to_numpy()[:, order(1 << bits)])
    np.testing.assert_array_equal(poly.bit_reverse(np.arange(1 << bits)), order(1 << bits))


@sampling.pairings
def test_evaluation(pairing, implementation, rng):
    z, how = Exact.random(rng, pairing[1], (2, 1)), {"implementation": implementation}
    for n in (5, 0, 1, 300) if implementation == "ffi" else (5,):
        coeffs = Exact.random(rng, pairing[0], (3, n))
        assert_same(poly.evaluate(coeffs.array, z.array, **how), horner(coeffs, z))


@sampling.cases(
    "fields n",
    list(itertools.product([(KoalaBear, KoalaBear4), (jf.Goldilocks2, Goldilocks)], [1, 8])),
    [((KoalaBear, KoalaBear4), 8), ((jf.Goldilocks2, Goldilocks), 1)],
)
def test_barycentric_and_interpolation(fields, n, implementation, rng):
    coeffs, z = Exact.random(rng, fields[0], (2, n)), Exact.random(rng, fields[1], (3, 1))
    points = domain(fields[0], n, 3)
    z.values[0], z.values[1] = points[-1].astype(fields[1]).values, 0
    values = horner(coeffs[:, None], points)
    result = poly.barycentric(values.array, z.array, 3, implementation=implementation)
    assert_same(result, horner(coeffs, z))
    xs = z[2] + domain(fields[0], n)
    result = poly.interpolate(
        xs.array, horner(coeffs[:, None], xs).array, implementation=implementation
    )
    assert_same(result, coeffs + xs[0] * 0)


@sampling.pairings
def test_fri_fold(pairing, implementation, rng):
    cases = [(8, "bit_reversed", 3)]
    cases += [(2, "natural", 1), (128, "natural", 3), (128, "bit_reversed", 1)] * (
        implementation == "ffi"
    )
    for n, name, shift in cases:
        coeffs, beta = Exact.random(rng, pairing[0], (2, 1, n)), Exact.random(rng, pairing[1])
        values = horner(coeffs, domain(pairing[0], n, shift))[:, order(n, name)]
        folded = horner(
            coeffs[..., ::2] + coeffs[..., 1::2] * beta, domain(pairing[0], n // 2, shift**2)
        )
        result = poly.fri_fold(
            values.array, beta.array, shift=shift, order=name, implementation=implementation
        )
        assert_same(result, folded[:, order(n // 2, name)])


def test_bad_input():
    x = KoalaBear.ones(8)
    with pytest.raises(ValueError, match=r"2\^25 points is past the 2\^24 of KoalaBear"):
        jax.eval_shape(lambda: poly.ntt(KoalaBear.zeros(2**24), log_blowup=1))
    for message, call in {
        "power of two.*got 6": lambda: poly.ntt(x[:6]),
        "power of two.*got 0": lambda: poly.intt(x[:0]),
        "root must have order 8, and 1 does not": lambda: poly.ntt(x, root=1),
        "root must have order 16": lambda: poly.ntt(
            x, log_blowup=1, root=KoalaBear.root_of_unity(8)
        ),
        "shift must not be zero": lambda: poly.lde(x, 1, shift=KoalaBear.modulus),
        "log_blowup must be between 0": lambda: poly.ntt(x, log_blowup=-1),
        "got 'reversed'": lambda: poly.ntt(x, output_order="reversed"),
        "distinct": lambda: poly.interpolate([1, 2, 1], x[:3]),
        "2 xs, but 8 ys": lambda: poly.interpolate([1, 2], x),
        "at least 2 values": lambda: poly.fri_fold(x[:1], 1),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="shift must be one KoalaBear element"):
        poly.ntt(x, shift=KoalaBear4(3))
    with pytest.raises(TypeError, match="root cannot be traced"):
        jax.jit(lambda root: poly.ntt(x, root=root))(KoalaBear(1))
    assert_same(jax.jit(lambda: poly.ntt(x, root=KoalaBear.root_of_unity(8)))(), poly.ntt(x))


def test_other_orders_cosets_and_arities(implementation, rng):
    how, order = {"implementation": implementation}, "bit_reversed"
    coeffs, z = Exact.random(rng, jf.KoalaBear, (40, 8)), Exact.random(rng, jf.KoalaBear4, 2)
    evals = poly.ntt(coeffs.array, shift=5, output_order=order)
    assert_same(
        poly.lde(evals, 1, shift=3, input_shift=5, input_order=order, **how),
        poly.ntt(coeffs.array, log_blowup=1, shift=3),
    )
    assert_same(
        poly.barycentric(evals, z.array[:, None], 5, order=order, **how),
        poly.evaluate(coeffs.array, z.array[:, None]),
    )
    folded = poly.evaluate(coeffs.array.reshape(40, 2, 4), z.array[0])
    assert_same(
        poly.fri_fold(evals, z.array[0], shift=5, order=order, log_arity=2, **how),
        poly.ntt(folded, shift=5**4),
    )
