"""`python -m` runs this with ADDRESS and RANK, for test_sharding.py."""

import sys

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import jaxfield as jf
from tests.oracle import assert_same_words, random_array

jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])
PARAMS = jf.poseidon2.SP1_KOALABEAR


@jax.jit
def prover(table, point):
    root = jf.merkle.commit(PARAMS, table).root
    challenger = jf.Challenger(PARAMS).observe(root)
    _, proof = jf.sumcheck.prove(lambda x: x[0] * x[1] - x[2], [table], challenger, eq_point=point)
    return root, proof, jf.mle.eval_at_point(table, proof.point)


rng = np.random.default_rng(0)
table, point = jax.tree.map(
    np.asarray, (random_array(rng, jf.KoalaBear, (3, 64)), random_array(rng, jf.KoalaBear4, (6,)))
)
mesh = jax.make_mesh((2,), ("entries",), axis_types=(jax.sharding.AxisType.Auto,))
sharded = prover(jax.device_put(table, NamedSharding(mesh, P(None, "entries"))), point)
replicated = jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, P()))(sharded)
assert_same_words(replicated, prover(table, point))
print("same words")
