import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import stark
from jaxfield.stark import encoding, masks, prover
from jaxfield.stark.statement import statement_of
from jaxfield.stark.system import system_of
from workloads.statements import STORED

HIDING = STORED["hiding"]


def test_the_block_function_of_rfc_8439():
    key = np.frombuffer(bytes(range(32)), np.uint32)
    nonce = np.frombuffer(bytes.fromhex("000000090000004a00000000"), np.uint32)
    block = np.asarray(masks.keystream(key, nonce, 2))[1].tobytes().hex()
    assert block.startswith("10f1e7e4d13b5915500fdd1fa32071c4") and block.endswith("a2503c4e")


def test_each_draw_is_new():
    source = masks.Masks(jf.Goldilocks, jnp.zeros((len(masks.KINDS), 8), np.uint32))
    values = [x for _ in range(2) for x in source.draw("quotient", (50,)).tolist()]
    assert len(set(values)) == 100 and 2**62 < sum(values) / 100 < 3 * 2**62


def test_keys_are_fresh_under_every_transformation():
    x = jnp.zeros(3, np.uint32)
    jitted = jax.jit(masks.fresh_keys)
    keys = [jitted(x), jitted(x), *jax.vmap(masks.fresh_keys)(x), *jax.lax.map(masks.fresh_keys, x)]
    assert len({row.tobytes() for row in np.concatenate(keys)}) == 8 * len(masks.KINDS)


def test_two_proofs_differ():
    assert HIDING.prove().to_bytes() != HIDING.prove().to_bytes()


def commitments(keys):
    system = system_of(HIDING.config, HIDING.tables.air)
    witnesses = stark._witnesses(system, HIDING.tables.trace, HIDING.tables.public, None)
    statement = statement_of(system, (32,))
    words, _ = prover.run(statement, witnesses, None, jnp.asarray(keys), None)
    proof = encoding.read(statement, encoding.write(statement, np.asarray(words)[:-2]))
    return [
        x.tolist()
        for x in (*map(proof.caps.get, ["main", "quotient", "random"]), proof.opening.caps[0])
    ]


FIRST_CHANGED = {"trace rows": 0, "trace columns": 0, "trace salts": 0, "quotient": 1}
FIRST_CHANGED |= {"quotient columns": 1, "quotient salts": 1, "random polynomial": 2}
FIRST_CHANGED |= {"random salts": 2, "fold salts": 3}


@pytest.mark.parametrize("kind", FIRST_CHANGED)
def test_each_mask_reaches_its_commitment(kind):
    keys = np.zeros((len(masks.KINDS), 8), np.uint32)
    before = commitments(keys.copy())
    keys[masks.KINDS.index(kind), 7] = 1
    are_equal = [a == b for a, b in zip(before, commitments(keys), strict=True)]
    assert are_equal.index(False) == FIRST_CHANGED[kind]
