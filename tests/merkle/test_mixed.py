import dataclasses

import jax
import jax.numpy as jnp
import pytest

import jaxfield as jf
from jaxfield import merkle, poseidon2
from jaxfield.poseidon2 import PLONKY3_KOALABEAR as PARAMS
from tests.oracle import random_array

SHAPES = [(3, 4), (2, 16), (9, 16), (1, 2)]
FIELDS = [jf.KoalaBear, jf.KoalaBear4, jf.KoalaBear, jf.KoalaBear]
INDICES = [5, 12, 4, 5, 14]


@pytest.fixture
def matrices(rng):
    return [random_array(rng, field, shape) for field, shape in zip(FIELDS, SHAPES, strict=True)]


def layers_of(matrices):
    """Node by node."""

    def row(height, i):
        words = [x[:, i].to_numpy().ravel().tolist() for x in matrices if x.shape[1] == height]
        return poseidon2.hash(PARAMS, [word for part in words for word in part]) if words else None

    layers = [[row(16, i) for i in range(16)]]
    for height in (8, 4, 2, 1):
        layers.append(
            [poseidon2.compress(PARAMS, *layers[-1][2 * i : 2 * i + 2]) for i in range(height)]
        )
        if row(height, 0) is not None:
            layers[-1] = [
                poseidon2.compress(PARAMS, x, row(height, i)) for i, x in enumerate(layers[-1])
            ]
    return [[x.tolist() for x in layer] for layer in layers]


def accepts(tree, opening, indices=INDICES, cap_height=0):
    return merkle.verify_mixed(
        PARAMS, tree.cap, SHAPES, indices, opening, fields=FIELDS, cap_height=cap_height
    )


@pytest.mark.parametrize("cap_height", [0, 1])
def test_the_cap_and_the_siblings(cap_height, matrices, device):
    tree, layers = merkle.commit_mixed(PARAMS, matrices, cap_height=cap_height), layers_of(matrices)
    assert tree.cap.tolist() == layers[4 - cap_height]
    opening, known, siblings = merkle.open_mixed(tree, INDICES), set(INDICES), []
    for layer in layers[: 4 - cap_height]:
        siblings += [layer[i ^ 1] for i in sorted(known) if i ^ 1 not in known]
        known = {i >> 1 for i in known}
    assert opening.siblings.tolist()[: opening.count] == siblings
    assert opening.rows[0].tolist() == [matrices[0][:, i >> 2].tolist() for i in INDICES]
    assert accepts(tree, opening, cap_height=cap_height)


def test_any_change_is_refused(matrices):
    tree = merkle.commit_mixed(PARAMS, matrices)
    opening = merkle.open_mixed(tree, INDICES)
    for k, rows in enumerate(opening.rows):
        for query in (0, 3):  # the same index twice
            changed = (*opening.rows[:k], rows.at[query, 0].add(1), *opening.rows[k + 1 :])
            assert not accepts(tree, dataclasses.replace(opening, rows=changed))
    for k in range(opening.count):
        assert not accepts(
            tree, dataclasses.replace(opening, siblings=opening.siblings.at[k, 7].add(1))
        )
    assert not accepts(tree, dataclasses.replace(opening, count=opening.count + 1))
    for outside in (jnp.array(INDICES) + 16, jnp.array(INDICES) - 16):
        assert not accepts(tree, opening, outside)
    unreduced = jax.tree.map(lambda x: x + jf.KoalaBear.modulus, opening.rows[0])
    assert not accepts(tree, dataclasses.replace(opening, rows=(unreduced, *opening.rows[1:])))


def test_a_cap_that_would_leave_out_a_matrix(matrices):
    with pytest.raises(ValueError, match="would leave out a matrix of 2 rows"):
        merkle.commit_mixed(PARAMS, matrices, cap_height=2)
