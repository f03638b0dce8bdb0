"""Compiles generated CUDA source, with a cache in memory and on disk."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import hashlib
import importlib.util
import os
import pathlib
import sys
import threading
import time
import warnings
from collections.abc import Iterator

import jax
import numpy as np

from jaxfield.runtime import modules, platforms

_OPTIONS = {
    "std": "c++20",
    "device_as_default_execution_space": True,
    "device_int128": True,
    "split_compile": 0,
}
_QUIET_SECONDS = 2.0
MISSING = (
    "NVRTC is missing, so the GPU runs traced functions by the slower reference. Run: "
    'pip install cuda-core "cuda-bindings==13.*" "nvidia-cuda-nvrtc==13.*"'
)


@functools.cache
def library() -> pathlib.Path | None:
    """NVRTC's file, if it and its bindings are installed."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        path = load_nvidia_dynamic_lib("nvrtc").abs_path
    except (ImportError, RuntimeError):
        return None
    has_bindings = all(importlib.util.find_spec(f"cuda.{name}") for name in ("core", "bindings"))
    return pathlib.Path(path) if has_bindings else None


def _include_folder() -> pathlib.Path:
    return pathlib.Path(str(modules.BUILT["cuda"].__file__)).parent / "include"


@functools.cache
def _toolchain() -> str:
    """NVRTC does not tell its patch version, so its file stands for that."""
    compiler = os.stat(str(library()))
    headers = [path.read_bytes() for path in sorted(_include_folder().rglob("*.*"))]
    return repr((compiler.st_size, compiler.st_mtime_ns, _OPTIONS, headers))


def _compile(source: str, architecture: int) -> bytes:
    from cuda.core import Program, ProgramOptions  # half a second, which a cache hit spares

    options = ProgramOptions(
        arch=f"sm_{architecture}", include_path=str(_include_folder()), **_OPTIONS
    )
    with _progress():
        return bytes(Program(source, "c++", options).compile("cubin").code)


@contextlib.contextmanager
def _progress() -> Iterator[None]:
    """Counts the seconds of a long compilation, on a terminal."""
    done, start = threading.Event(), time.monotonic()

    def count() -> None:
        if not done.wait(_QUIET_SECONDS):
            while not done.is_set():
                seconds = time.monotonic() - start
                print(
                    f"\rjaxfield: compiling a kernel, {seconds:.0f} s",
                    end="",
                    file=sys.stderr,
                    flush=True,
                )
                done.wait(1)
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        if sys.stderr and sys.stderr.isatty():
            pool.submit(count)
        try:
            yield
        finally:
            done.set()


def _cache_folder() -> pathlib.Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return pathlib.Path(os.environ.get("JAXFIELD_CACHE") or f"{caches}/jaxfield")


def cubin(source: str, architecture: int) -> bytes:
    """A cache file is a checksum of its name and its cubin, and then the cubin.

    It is written in place: a file that is cut short fails its checksum, and is written again.
    """
    name = hashlib.sha256(repr((source, architecture, _toolchain())).encode()).hexdigest()
    path = _cache_folder() / f"{name}.cubin"

    def checksum(code: bytes) -> bytes:
        return hashlib.sha256(name.encode() + code).digest()

    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == checksum(stored[32:]):
            return stored[32:]
    code = _compile(source, architecture)
    with contextlib.suppress(OSError):  # a read-only home costs only time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(checksum(code) + code)
    return code


def attributes(source: str | None) -> dict[str, np.ndarray | int]:
    """What carries the kernel to its handler, for every card of this process: see `Program`."""
    if source:
        return _attributes(source)
    return {"generated": 0, "cubins": np.zeros(0, np.int64)}


def is_available() -> bool:
    """Whether this process can run generated kernels. A GPU without NVRTC warns once."""
    has_gpu = "cuda" in platforms.with_kernels()
    if has_gpu and not library():
        _warn_of_missing_nvrtc()
    return has_gpu and library() is not None


@functools.cache
def _warn_of_missing_nvrtc() -> None:
    warnings.warn(MISSING, RuntimeWarning, stacklevel=1)


@functools.lru_cache(maxsize=256)
def _attributes(source: str) -> dict[str, np.ndarray | int]:
    capabilities = {device.compute_capability for device in jax.local_devices(backend="cuda")}
    parts = []
    for architecture in sorted(int(capability.replace(".", "")) for capability in capabilities):
        code = cubin(source, architecture)
        numbers = np.frombuffer(code + bytes(-len(code) % 8), np.int64)
        parts += [np.array([architecture, numbers.size]), numbers]
    cubins = np.concatenate(parts)
    key = int.from_bytes(hashlib.sha256(cubins.tobytes()).digest()[:8]) >> 1 | 1
    return {"generated": key, "cubins": cubins}
