import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, merkle
from jaxfield.poseidon2 import SP1_KOALABEAR
from tests import hash_oracle, known_answers, sampling
from tests.oracle import (
    Exact,
    assert_gpu_matches_cpu,
    assert_same,
    canonical,
    random_array,
    with_each_word_changed,
)


def expected_nodes(params, columns):
    """In order, which is how the tree stores them."""
    height = columns.shape[1]
    if height == 1:
        return [hash_oracle.hash(params, columns.ravel())]
    left, right = (expected_nodes(params, half) for half in np.split(columns, 2, axis=1))
    middle = height // 2 - 1
    return [*left, hash_oracle.compress(params, left[middle], right[middle]), *right]


@known_answers.for_cases("merkle_root", "merkle_commitment")
def test_known_answers(case, implementation):
    [matrix] = known_answers.inputs(case).values()
    tree = merkle.commit(SP1_KOALABEAR, matrix, implementation=implementation)
    known_answers.assert_output(case, getattr(tree, case["op"].removeprefix("merkle_")))


@sampling.parameter_sets
def test_all_nodes(params, implementation, rng):
    base, rate = params.field, params.rate
    shapes = [(base, 0, 2), (base, rate - 1, 1), (base, rate, 2), (base, rate + 1, 32)]
    for field, width, height in [(base.extension, 3, 4)] + shapes * (implementation == "ffi"):
        columns = Exact.random(rng, field, (2, width, height))
        tree = merkle.commit(params, columns.array, implementation=implementation)
        assert tree.nodes.tolist() == [
            [*expected_nodes(params, c), [0] * rate] for c in columns.values
        ]


def test_tall_trees_match_the_cpu(params, gpu, rng):
    columns = random_array(rng, params.field, (3, 9, 2**16))
    assert_gpu_matches_cpu(lambda x, **how: merkle.commit(params, x, **how).nodes, columns)


def test_an_extension_commits_as_its_coefficients(rng):
    columns = random_array(rng, jf.KoalaBear4, (2, 8))
    flat = columns.coefficients().mT.reshape(8, 8)
    assert_same(*(merkle.commit(SP1_KOALABEAR, x).commitment for x in (columns, flat)))


@pytest.mark.parametrize("height", [1, 2, 1024])
def test_openings_at_traced_and_repeated_indices(params, height, device, x64, rng):
    columns = random_array(rng, params.field.extension, (2, 3, height))
    indices = jnp.array([[0, height - 1], [height // 2, 0]])

    @jax.jit
    def round_trip(columns, indices):
        tree = merkle.commit(params, columns)
        opening = merkle.open(tree, indices)
        return opening.rows, merkle.verify(
            params, tree.root, tree.shape, indices, opening, field=columns.field
        )

    rows, accepted = round_trip(columns, indices)
    assert accepted.tolist() == [True, True]
    np.testing.assert_array_equal(canonical(rows), canonical(columns).swapaxes(1, 2)[:, indices])


def test_changing_any_word_fails(implementation, rng):
    tree = merkle.commit(SP1_KOALABEAR, random_array(rng, KoalaBear, (9, 8)))
    indices = jnp.array([5, 2])
    honest = tree.root, indices, merkle.open(tree, indices)

    def verify(root, indices, opening):
        return merkle.verify(
            SP1_KOALABEAR, root, (9, 8), indices, opening, implementation=implementation
        )

    accepted = jax.vmap(verify)(*with_each_word_changed(honest))
    assert accepted.tolist() == [False] * (8 + 2 + 2 * 9 + 2 * 3 * 8) + [True]


def test_an_index_outside_the_tree_never_verifies(x64):
    tree = merkle.commit(SP1_KOALABEAR, KoalaBear.ones((2, 4)))
    verify = functools.partial(merkle.verify, SP1_KOALABEAR, tree.root, (2, 4))
    traced = jax.jit(lambda index: verify(index, merkle.open(tree, index)))
    assert [bool(traced(i)) for i in [1, 9, 4, -1, -4] + [2**32] * x64] == [True] + [False] * (
        4 + x64
    )
    for index in (-1, 5, 2**32 + 1, 2**70):
        assert not verify([index], merkle.open(tree, [1]))
        with pytest.raises(IndexError, match=f"row {index} is outside a tree of height 4"):
            merkle.open(tree, [0, index])


def test_bad_input():
    tree = merkle.commit(SP1_KOALABEAR, KoalaBear.ones((2, 4)))
    opening = merkle.open(tree, [1])
    for shape, wrong in [
        ((2, 8), opening),
        ((3, 4), opening),
        ((2, 4), dataclasses.replace(opening, paths=opening.paths[:, :1])),
        ((2, 4), merkle.open(tree, [1, 1])),
    ]:
        with pytest.raises(ValueError, match=r"(rows|paths) must be KoalaBear elements of shape"):
            merkle.verify(SP1_KOALABEAR, tree.root, shape, [1], wrong)
    with pytest.raises(ValueError, match=r"height must be a power of two, up to 2\^30, got 3"):
        merkle.commit(SP1_KOALABEAR, KoalaBear.ones((2, 3)))
    with pytest.raises(TypeError, match="got Goldilocks"):
        merkle.commit(SP1_KOALABEAR, jf.Goldilocks.ones((2, 4)))


def test_the_verifier_states_the_field():
    """The rows hash alike in either field, but mean other values."""
    tree = merkle.commit(SP1_KOALABEAR, KoalaBear([[5, 6, 1, 1], [7, 8, 1, 1]]))
    verify = functools.partial(merkle.verify, SP1_KOALABEAR, tree.root, (2, 4), [0])
    honest = merkle.open(tree, [0])
    forged = dataclasses.replace(honest, rows=jf.KoalaBear4([[[5, 7, 0, 0], [0, 0, 0, 0]]]))
    assert verify(honest) and verify(merkle.Opening([[5, 7]], honest.paths.tolist()))
    with pytest.raises(ValueError, match=r"must be KoalaBear elements .* got KoalaBear4 .* field="):
        verify(forged)
    with pytest.raises(ValueError, match="must be KoalaBear4 elements"):
        verify(honest, field=jf.KoalaBear4)
    with pytest.raises(ValueError, match=r"must be in \[0, p\)"):
        verify(dataclasses.replace(honest, rows=[[5 + KoalaBear.modulus, 7]]))


def test_there_must_be_something_to_verify():
    tree = merkle.commit(SP1_KOALABEAR, KoalaBear.ones((2, 4)))
    with pytest.raises(ValueError, match="nothing to verify"):
        merkle.verify(SP1_KOALABEAR, KoalaBear.zeros(8), (2, 4), [], merkle.open(tree, []))
    with pytest.raises(TypeError, match="got booleans"):
        merkle.open(tree, [True, False])


@pytest.mark.parametrize("part", ["rows", "paths"])
def test_an_unreduced_word_fails(part):
    """The root is made from the forged words, so that nothing else is wrong."""
    parts = {"rows": KoalaBear.zeros((1, 2)), "paths": KoalaBear.zeros((1, 1, 8))}
    parts[part] = jax.tree.map(lambda word: word + KoalaBear.modulus, parts[part])
    leaf = jf.poseidon2.hash(SP1_KOALABEAR, parts["rows"])
    root = jf.poseidon2.compress(SP1_KOALABEAR, leaf, parts["paths"][:, 0])[0]
    assert not merkle.verify(SP1_KOALABEAR, root, (2, 2), [0], merkle.Opening(**parts))


def test_verifying_against_the_commitment(implementation):
    tree = merkle.commit(SP1_KOALABEAR, jf.KoalaBear4.arange(8).reshape(2, 4))
    how = {"field": jf.KoalaBear4, "implementation": implementation}

    def verify(digest, **options):
        return merkle.verify(SP1_KOALABEAR, digest, (2, 4), [3], merkle.open(tree, [3]), **options)

    assert verify(tree.commitment, is_commitment=True, **how)
    assert not verify(tree.root, is_commitment=True, **how)
    with pytest.raises(ValueError, match="Pass is_commitment=True"):
        verify(tree.commitment, **how)
