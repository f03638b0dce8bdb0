import gc
import os

# Test workers share one GPU. This must be set before JAX starts its back ends.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import hypothesis
import jax
import numpy as np
import pytest

from jaxfield.runtime import platforms
from tests.hash_oracle import SETS
from tests.oracle import FIELDS, PAIRINGS

hypothesis.settings.register_profile(
    "quick", derandomize=True, max_examples=20, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")

# Tracing makes many objects that JAX's caches keep, and each collection would walk them again.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def quick_compilation():
    """Programs here run once, so LLVM's optimisations cost more than they save.

    The setting would reach a GPU too, which is tested as users run it. So are the notebooks.
    """
    if platforms.present() == ["cpu"]:
        jax.config.update("jax_disable_most_optimizations", True)


def _on(platform):
    if platform not in platforms.present():
        pytest.skip("there is no GPU")
    return jax.default_device(jax.devices(platform)[0])


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test on each kind of device."""
    with _on(request.param):
        yield request.param


@pytest.fixture
def gpu():
    with _on("cuda"):
        yield


@pytest.fixture(params=["ffi", "reference"])
def implementation(request, device):
    return request.param


@pytest.fixture(params=FIELDS, ids=str)
def field(request):
    return request.param


@pytest.fixture(params=PAIRINGS, ids=lambda pair: f"{pair[0]}-{pair[1]}")
def pairing(request):
    """Two fields over one prime."""
    return request.param


@pytest.fixture(params=[False, True], ids=["x32", "x64"])
def x64(request):
    with jax.enable_x64(request.param):
        yield request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=SETS, ids=str)
def params(request):
    """A Poseidon2 parameter set."""
    return request.param
