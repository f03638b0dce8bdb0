"""Loads the compiled modules and registers their kernels with XLA."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
from types import ModuleType

import jax
import jaxlib

FAILURE_TARGET = "jaxfield_fail"
_XLA_NAMES = {"cpu": "cpu", "cuda": "CUDA"}
_OLDEST_DRIVER = 13_000  # as cudaDriverGetVersion counts


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _import(name: str) -> ModuleType:
    module = importlib.import_module(f"{__package__}.{name}")
    # Registering a handler that is too new for XLA would break every later JAX call.
    if _release(jaxlib.__version__) < _release(module.jaxlib_version):
        raise ImportError(
            f"jaxfield was built against jaxlib {module.jaxlib_version}, but jaxlib "
            f"{jaxlib.__version__} is installed. Upgrade jaxlib, or rebuild jaxfield."
        )
    return module


def _choose_simd_level() -> str:
    supported = _import("_cpu_baseline").simd_levels()
    level = os.environ.get("JAXFIELD_SIMD") or supported[-1]
    if level not in supported:
        raise ImportError(f"JAXFIELD_SIMD is {level!r}, but this processor has only {supported}")
    return level


SIMD_LEVEL = _choose_simd_level()
BUILT = {"cpu": _import(f"_cpu_{SIMD_LEVEL}")}
if importlib.util.find_spec(f"{__package__}._cuda"):
    BUILT["cuda"] = _import("_cuda")

# At import, so that a stored program runs in a process that has traced nothing.
for _platform, _name in _XLA_NAMES.items():
    jax.ffi.register_ffi_target(FAILURE_TARGET, BUILT["cpu"].failure_entry_point, _name)
    for _kernel in BUILT[_platform].kernel_names() if _platform in BUILT else ():
        jax.ffi.register_ffi_target(f"jaxfield_{_kernel}", BUILT[_platform].entry_point, _name)


def limit(name: str) -> int:
    """A number that a kernel exports."""
    [value] = BUILT["cpu"].exports[name]
    return value


def targets() -> list[str]:
    """The names of our custom calls."""
    return [FAILURE_TARGET, *(f"jaxfield_{kernel}" for kernel in BUILT["cpu"].kernel_names())]


@functools.cache
def obstacle(platform: str) -> str | None:
    """Why the platform has no kernels, and what mends that. None if it has them."""
    if platform == "cuda" and "cuda" not in BUILT:
        return (
            f"jaxfield was built without CUDA, as {BUILT['cpu'].cuda_absence}. In its source "
            "folder, run: JAXFIELD_CUDA=ON pip install --force-reinstall --no-deps ."
        )
    if platform == "cuda" and 0 < (version := BUILT["cuda"].driver_version()) < _OLDEST_DRIVER:
        return (
            f"The NVIDIA driver runs CUDA {version // 1000}.{version % 1000 // 10}, and jaxfield's "
            'kernels need CUDA 13. Install driver 580 or newer, and: pip install "jax[cuda13]"'
        )
    return None if platform in BUILT else f"jaxfield has no kernels for {platform}."
