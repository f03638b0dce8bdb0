"""The FFI wrapper: transformations, platform choice and errors."""

import concurrent.futures
import functools
import re
import types
import warnings

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4, mle
from jaxfield.fields.elements import Elements
from jaxfield.runtime import modules, operation, platforms
from jaxfield.runtime.call import call
from tests.oracle import assert_same, custom_calls, random_array, run_python

# function, the shapes of its arguments
BINARY = {
    "eval_at_point": (mle.eval_at_point, (3, 300), (9,)),
    "fix_last_variables": (mle.fix_last_variables, (3, 44), (2,)),
    "fix_last_variable": (mle.fix_last_variable, (3, 24), ()),
    "eval_at_eq": (mle.eval_at_eq, (5, 2100), (2104,)),
    "combine": (functools.partial(jf.vecdot, axis=0), (40, 12), (40,)),
    "eq": (mle.eq, (5,), (5,)),
}


@pytest.mark.parametrize("name", BINARY)
def test_partly_mapped_and_nested_vmap(name, device, rng):
    function, x_shape, y_shape = BINARY[name]
    function = functools.partial(function, implementation="ffi")
    xs, ys = (
        random_array(rng, KoalaBear, (*x_shape, 2)),
        random_array(rng, KoalaBear4, (3, *y_shape)),
    )
    expected = jf.stack([jf.stack([function(xs[..., i], y) for y in ys]) for i in range(2)])
    over_y = jax.vmap(function, (None, 0))
    assert_same(over_y(xs[..., 0], ys), expected[0])
    assert_same(jax.vmap(function, (-1, None))(xs, ys[1]), expected[:, 1])
    assert_same(jax.vmap(function, (-1, 0))(xs, ys[:2]), expected[[0, 1], [0, 1]])
    nested = jax.vmap(over_y, (-1, None))
    assert_same(jax.jit(nested)(xs, ys), expected)
    assert len(custom_calls(nested, xs, ys)) == 1


def test_vmap_does_not_copy_an_unmapped_table(device):
    table, points = jax.eval_shape(
        lambda: (KoalaBear.zeros((16, 2**18)), KoalaBear4.zeros((4, 18)))
    )
    compiled = jax.jit(jax.vmap(mle.eval_at_point, (None, 0))).lower(table, points).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 0.05 * 4 * table.size


def test_vmap_over_some_planes_of_an_array(device, rng):
    points = random_array(rng, KoalaBear, (3, 10))
    tables = jax.vmap(lambda z: mle.partial_lagrange(z.astype(KoalaBear4)))(points)
    assert_same(tables, jf.stack([mle.partial_lagrange(z) for z in points]).astype(KoalaBear4))


def test_new_values_in_a_loop_and_in_threads(device, rng):
    table = random_array(rng, KoalaBear, (7, 2**14))

    @functools.partial(jax.jit, static_argnums=1)
    def chain(point, implementation):
        def step(point, _):
            values = mle.eval_at_point(table, point, implementation=implementation)
            return jf.concatenate([values, point[:7]]), values

        return jax.lax.scan(step, point, length=5)[1]

    points = list(random_array(rng, KoalaBear4, (8, 14)))
    points = jax.device_put(points, jax.devices(device)[0])
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda z: chain(z, "ffi").block_until_ready(), points))
    for point, result in zip(points, results, strict=True):
        assert_same(result, chain(point, "reference"))


def test_the_implementation_argument(device):
    arguments = KoalaBear.ones(8), KoalaBear(2)
    for implementation, calls in [(None, 1), ("ffi", 1), ("reference", 0)]:
        fold = functools.partial(mle.fold, implementation=implementation)
        assert len(custom_calls(fold, *arguments)) == calls
    with pytest.raises(ValueError, match="got 'cuda'"):
        mle.fold(*arguments, implementation="cuda")


@pytest.mark.parametrize(
    ("driver", "advice"), [(None, "JAXFIELD_CUDA=ON pip"), (12_080, "CUDA 12.8.*driver 580")]
)
def test_a_gpu_without_kernels_warns_once_and_refuses_ffi(driver, advice, monkeypatch):
    cuda = {"cuda": types.SimpleNamespace(driver_version=lambda: driver)} if driver else {}
    monkeypatch.setattr(modules, "BUILT", {"cpu": modules.BUILT["cpu"], **cuda})
    monkeypatch.setattr(modules, "obstacle", modules.obstacle.__wrapped__)
    monkeypatch.setattr(platforms, "present", lambda: ["cpu", "cuda"])
    monkeypatch.setattr(platforms, "default", lambda: "cuda")
    operation._warn_of_missing_cuda.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for length in (1234 + (driver or 0), 1236):  # used nowhere else, so they are traced here
            assert_same(mle.fold(KoalaBear.ones(length), 2), 3 * KoalaBear.ones(length // 2))
    assert [bool(re.search(advice, str(warning.message))) for warning in caught] == [True]
    with pytest.raises(ValueError, match=f"cannot run.*{advice}"):
        mle.fold(KoalaBear.ones(1234), 2, implementation="ffi")


def test_handlers_check_shapes(device):
    x = Elements.full(KoalaBear, 1, (8,))
    with pytest.raises(ValueError, match="wrong result length"):
        call("fix_last_variables", [(x, 1), (x[:1], 1)], [(KoalaBear, (5,))], monomial=False)
    results = [jax.ShapeDtypeStruct((3,), np.uint32), jax.ShapeDtypeStruct((0,), np.uint8)]
    raw = jax.ffi.ffi_call("jaxfield_partial_lagrange", results)
    revision = np.int64(modules.BUILT["cpu"].revision)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"must be 2\^n long"):
        signature = "partial_lagrange KoalaBear:1 -> KoalaBear:1"
        jax.block_until_ready(raw(x.planes[0], signature=signature, revision=revision))
    assert int(jf.sum(KoalaBear.ones(5), implementation="ffi")) == 5


def test_a_jaxlib_older_than_the_build_is_refused():
    script = """
import jax, jaxlib
jaxlib.__version__ = "0.9.0"
try:
    import jaxfield
except ImportError as error:
    print(error, jax.numpy.ones(2).sum())
"""
    output = run_python("-c", script, JAX_PLATFORMS="cpu").stdout
    assert f"jaxlib {modules.BUILT['cpu'].jaxlib_version}, but jaxlib 0.9.0" in output
    assert output.endswith("2.0\n")


def test_the_self_check():
    result = run_python("-m", "jaxfield")
    assert result.returncode == 0, result.stderr
    assert "The results agree." in result.stdout


@pytest.fixture(scope="module")
def compilation_cache(tmp_path_factory):
    """The environment in which a process reuses the programs that an earlier one compiled."""
    return {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path_factory.mktemp("programs")),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


@pytest.mark.parametrize("level", modules.BUILT["cpu"].simd_levels()[:-1])
def test_lower_simd_levels(level, compilation_cache):
    """A sample of the tests. `.ci/sanitize` runs all of them at every level."""
    fields = "(KoalaBear4 and not Baby) or Goldilocks-Goldilocks2"
    tests = f"cpu and ffi and (known or {fields}) and not vmap"
    result = run_python(
        "-m",
        "pytest",
        "-n0",
        "--ignore=tests/test_notebooks.py",
        "-k",
        tests,
        JAXFIELD_SIMD=level,
        JAX_PLATFORMS="cpu",
        **compilation_cache,
    )
    assert result.returncode == 0, result.stdout


EVERY_KERNEL = """
import functools, hashlib, re
import jax, numpy as np, jaxfield as jf
from tests.oracle import random_arguments
from workloads.catalogue import ENTRIES

rng, digest, reached = np.random.default_rng(0), hashlib.sha256(), set()
calls = [
    (entry.function, random_arguments(rng, entry.types(jf.KoalaBear, jf.KoalaBear5, (2,), 64)))
    for entry in ENTRIES.values()
]
floats = np.linspace(1, 2, 99, dtype=np.float32)
calls.append((jf.divide, [floats, floats[::-1]]))
calls.append((functools.partial(jf.powers, n=5000), [jf.BabyBear(3)]))
for function, arguments in calls:
    lowered = jax.jit(functools.partial(function, implementation="ffi")).lower(*arguments)
    if kernels := re.findall(r"@jaxfield_(\\w+)", lowered.as_text()):
        reached.update(kernels)
        for result in jax.tree.leaves(lowered.compile()(*arguments)):
            digest.update(np.asarray(result).tobytes())
print(digest.hexdigest(), *reached)
"""


def test_every_kernel_gives_the_same_words_at_each_simd_level(compilation_cache):
    module = modules.BUILT["cpu"]
    digests = set()
    for level in module.simd_levels():
        settings = {"JAXFIELD_SIMD": level, "JAX_PLATFORMS": "cpu", **compilation_cache}
        result = run_python("-c", EVERY_KERNEL, **settings)
        assert result.returncode == 0, result.stderr
        digest, *reached = result.stdout.split()
        assert set(reached) >= set(module.kernel_names())
        digests.add(digest)
    assert len(digests) == 1
