"""Exported, compiled and cached programs, in a process that has not traced them."""

import pickle

import jax
import numpy as np
import pytest
from jax.experimental import serialize_executable

import jaxfield as jf
from jaxfield.runtime import modules
from tests.oracle import RUN_TIME_ERRORS, assert_same_words, random_array, run_python

RUN_STORED = """
import pathlib, pickle, sys
import jax, jaxfield
from jax.experimental.serialize_executable import deserialize_and_load

path = pathlib.Path(sys.argv[1])
exported, compiled, arguments = pickle.loads(path.read_bytes())
runs = jax.export.deserialize(exported).call, deserialize_and_load(*compiled)
path.write_bytes(pickle.dumps([run(*arguments) for run in runs]))
"""


def prover(table, challenger, view):
    tree = jf.merkle.commit(challenger.params, jf.poly.lde(table, 1, shift=3))
    after, proof = jf.sumcheck.prove(lambda x: x[0] * x[1], [table], challenger.observe(tree.root))
    return tree, jf.merkle.open(tree, [1]), after, proof, jf.fuse(lambda x: 1 / x)(view + table)


def test_in_a_new_process(rng, tmp_path):
    """It has the baseline kernels, which want other scratch than the ones that planned the call."""
    table = random_array(rng, jf.KoalaBear, (2, 4096))
    arguments = table, jf.Challenger(jf.poseidon2.SP1_KOALABEAR), jf.View(table, 4096, 2)
    compiled = jax.jit(prover).lower(*arguments).compile()
    stored = jf.export(prover, *arguments).serialize(), serialize_executable.serialize(compiled)
    (path := tmp_path / "stored").write_bytes(pickle.dumps((*stored, arguments)))
    run = run_python("-c", RUN_STORED, str(path), JAXFIELD_SIMD="baseline")
    assert run.returncode == 0, run.stderr
    for result in pickle.loads(path.read_bytes()):
        assert_same_words(result, compiled(*arguments))


def test_a_program_of_another_version_is_refused(monkeypatch):
    for module in modules.BUILT.values():
        monkeypatch.setattr(module, "revision", np.int64(1))
    x = jf.KoalaBear.ones(1237)  # used nowhere else, so it is traced here
    with pytest.raises(RUN_TIME_ERRORS, match="another version of jaxfield"):
        jf.export(jf.cumprod, x).call(x).block_until_ready()


SHARDED = """
import jax, jaxfield as jf
from jax.sharding import AxisType, NamedSharding, PartitionSpec

mesh = jax.make_mesh((2,), ("x",), (AxisType.Auto,))
x = jax.device_put(jf.KoalaBear(list(range(64))), NamedSharding(mesh, PartitionSpec("x")))
misses = []
jax.monitoring.register_event_listener(lambda name, **_: misses.append("cache_misses" in name))
functions = [
    lambda x, f=f: jf.sumcheck.round_polynomial(f, [x])[0]
    for f in (lambda a: a * a + a, lambda a: a * a - a)
]
values = [int(jax.jit(f)(x)) for f in functions]
stored = jax.export.deserialize(jf.export(functions[0], x).serialize())
print(*values, int(stored.call(x)), sum(misses))
"""


def test_sharded_programs_are_cached_and_exported(tmp_path):
    settings = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
    }
    first, second = (run_python("-c", SHARDED, **settings) for _ in range(2))
    plus, minus = (sum(a * a + sign * a for a in range(0, 64, 2)) for sign in (1, -1))
    *values, misses = map(int, first.stdout.split() or [0])
    assert values == [plus, minus, plus] and misses > 0, first.stderr
    assert second.stdout == f"{plus} {minus} {plus} 0\n", second.stderr
