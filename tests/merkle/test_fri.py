"""A whole FRI low-degree test, from the public parts."""

import jax

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4, merkle, poly
from jaxfield.poseidon2 import SP1_KOALABEAR as PARAMS
from tests.oracle import random_array

BITS, LOG_BLOWUP, QUERIES, WORK, SHIFT = 6, 2, 20, 4, 3
ROUNDS = BITS - LOG_BLOWUP


@jax.jit
def prove(codeword):
    """The codeword is in bit-reversed order, so a leaf holds f(x) and f(-x)."""
    c, trees = jf.Challenger(PARAMS), []
    for r in range(ROUNDS):
        trees.append(merkle.commit(PARAMS, codeword.reshape(-1, 2).T))
        c, beta = c.observe(trees[-1].root).sample(KoalaBear4)
        codeword = poly.fri_fold(codeword, beta, shift=SHIFT**2**r, order="bit_reversed")
    c, witness = c.observe(codeword[0]).grind(WORK)
    _, queries = c.sample_bits(BITS - 1, QUERIES)
    openings = [merkle.open(tree, queries >> r) for r, tree in enumerate(trees)]
    return [tree.root for tree in trees], codeword[0], witness, openings


@jax.jit
def verify(roots, constant, witness, openings):
    c, betas = jf.Challenger(PARAMS), []
    for root in roots:
        c, beta = c.observe(root).sample(KoalaBear4)
        betas.append(beta)
    c, accepted = c.observe(constant).check_witness(WORK, witness)
    _, queries = c.sample_bits(BITS - 1, QUERIES)
    x = poly.bit_reverse(SHIFT * jf.powers(KoalaBear.root_of_unity(1 << BITS), 1 << BITS))[
        2 * queries
    ]
    folded = openings[0].rows[:, 0]
    for r, (root, beta, opening) in enumerate(zip(roots, betas, openings, strict=True)):
        accepted &= merkle.verify(
            PARAMS, root, (2, 1 << BITS - 1 - r), queries >> r, opening, field=KoalaBear4
        )
        a, b, is_odd = opening.rows[:, 0], opening.rows[:, 1], 2 * queries >> r & 1 == 1
        accepted &= (jf.where(is_odd, b, a) == folded).all()
        folded, x = (a + b + beta * (a - b) / jf.where(is_odd, -x, x)) / 2, x * x
    return accepted & (folded == constant).all()


def test_fri_accepts_low_degree_and_rejects_random(device, rng):
    coeffs = random_array(rng, KoalaBear4, (1 << ROUNDS,))
    codeword = poly.ntt(coeffs, log_blowup=LOG_BLOWUP, shift=SHIFT, output_order="bit_reversed")
    assert verify(*prove(codeword))
    assert not verify(*prove(random_array(rng, KoalaBear4, (1 << BITS,))))
