"""Loads the compiled modules and registers their kernels with XLA."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
import threading
from types import ModuleType

import jax
import jaxlib

CUDA_REBUILD = (
    "With nvcc on PATH, run in jaxfield's source folder: "
    "JAXFIELD_CUDA=ON pip install --force-reinstall --no-deps ."
)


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
_MODULE_NAMES = {"cpu": f"_cpu_{SIMD_LEVEL}"}
if importlib.util.find_spec(f"{__package__}._cuda"):
    _MODULE_NAMES["cuda"] = "_cuda"

PLATFORMS = frozenset(_MODULE_NAMES)  # those that have kernels

_registration = threading.Lock()


@functools.cache
def _register(platform: str) -> ModuleType:
    module = _import(_MODULE_NAMES[platform])
    for kernel in module.kernel_names():
        jax.ffi.register_ffi_target(
            f"jaxfield_{kernel}", module.entry_point, {"cuda": "CUDA"}.get(platform, platform)
        )
    return module


def module_for(platform: str) -> ModuleType:
    """The platform's module, with its kernels registered."""
    with _registration:
        return _register(platform)
