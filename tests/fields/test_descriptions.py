"""Fields that users make, and the quintic ones."""

import itertools
import pickle
import pickletools

import jax
import pytest

import jaxfield as jf
from tests.oracle import BYTE_PRIME, MERSENNE31, USERS_FIELDS, Exact, assert_same


def test_known_descriptions_give_the_built_in_fields():
    assert jf.prime_field(2**64 - 2**32 + 1) is jf.Goldilocks
    assert jf.extension_field(jf.KoalaBear, [-1, 0, 1, 0, 0, 1]) is jf.KoalaBear5
    assert jf.extension_field(jf.prime_field(15 * 2**27 + 1), [-2, 0, 0, 0, 0, 1]) is jf.BabyBear5
    assert MERSENNE31.generator == 7 and jf.prime_field(251) is BYTE_PRIME


def test_the_quintic_polynomials():
    assert (jf.KoalaBear5([0, 1, 0, 0, 0]) ** 5) == jf.KoalaBear5([1, 0, -1, 0, 0])
    assert (jf.BabyBear5([0, 1, 0, 0, 0]) ** 5) == 2


@pytest.mark.parametrize(("degree", "irreducible"), [(2, 3), (3, 8), (4, 18), (5, 48), (6, 116)])
def test_exactly_the_irreducible_polynomials_are_taken(degree, irreducible):
    """Gauss's counts over three elements."""
    found = 0
    for lower in itertools.product(range(3), repeat=degree):
        try:
            found += jf.extension_field(jf.prime_field(3), [*lower, 1]).degree == degree
        except ValueError as error:
            assert "reducible" in str(error)
    assert found == irreducible


def test_bad_descriptions():
    for message, make in {
        "46337 divides it": lambda: jf.prime_field(46337**2),
        "odd prime below 2": lambda: jf.prime_field(2),
        r"below 2\^31": lambda: jf.prime_field(2**61 - 1),
        "monic": lambda: jf.extension_field(BYTE_PRIME, [1, 0, 2]),
        r"x\^2 - 4 is reducible": lambda: jf.extension_field(jf.KoalaBear, [-4, 0, 1]),
        "3 to 17 coefficients": lambda: jf.extension_field(BYTE_PRIME, [1, 1]),
        r"2\^2 points is past .* must divide p - 1": lambda: jf.poly.ntt(MERSENNE31.ones(4)),
        "no kernel": lambda: jf.inverse(BYTE_PRIME.ones(4), implementation="ffi"),
    }.items():
        with pytest.raises(ValueError, match=message):
            make()
    for message, make in {
        "over a prime field": lambda: jf.extension_field(jf.KoalaBear4, [1, 0, 1]),
        "cannot mix KoalaBear4 and KoalaBear5": lambda: jf.KoalaBear4(1) + jf.KoalaBear5(1),
        "no usual extension": lambda: BYTE_PRIME.extension,
    }.items():
        with pytest.raises(TypeError, match=message):
            make()


@pytest.mark.parametrize("field", USERS_FIELDS, ids=str)
def test_operations_of_a_users_field(field, device, rng):
    x, y = Exact.random(rng, field, (130, 2)), Exact.random(rng, field.base, (130, 2))
    assert_same(jf.transpose(x.array, implementation="ffi"), x.moveaxis(0, 1))
    assert_same(jf.vecdot(x.array, y.array), (x * y).sum())
    implementation = "ffi" if device == "cuda" else None  # a generated kernel
    fused = jf.fuse(lambda a, b: (a * a + b - 1) / a, implementation=implementation)
    assert_same(fused(x.array, y.array), (x * x + y - 1) * x**-1)
    stored = jax.export.deserialize(jf.export(jf.negative, x.array).serialize())
    assert_same(stored.call(pickle.loads(pickle.dumps(x.array))), -x)


def test_pickles_name_only_public_things():
    params, x = jf.poseidon2.SP1_KOALABEAR, jf.KoalaBear5.ones((1, 2))
    things = x, jf.View(x, 1, 1), jf.Challenger(params), jf.merkle.commit(params, x)
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(things))}
    ours = {word for word in words if isinstance(word, str) and word.startswith("jaxfield")}
    assert ours == {"jaxfield", "jaxfield.poseidon2", "jaxfield.challenger", "jaxfield.merkle"}
    assert pickle.loads(b"cjaxfield.views\nView\n.") is jf.View
