"""Compiles generated CUDA source, with a cache in memory and on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pathlib
import tempfile
from typing import Any

import jax

from jaxfield._native import modules

_OPTIONS = [
    "--std=c++20",
    "--device-as-default-execution-space",
    "--device-int128",
]
_INSTALL = 'Generated kernels need NVRTC: pip install "cuda-bindings>=13" "nvidia-cuda-nvrtc>=13"'


def _nvrtc() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()  # the library itself is loaded at the first call
    except (ImportError, RuntimeError) as error:
        raise ImportError(_INSTALL) from error
    return nvrtc


@functools.cache
def _headers() -> dict[str, bytes]:
    folder = pathlib.Path(str(modules.module_for("cuda").__file__)).parent / "include"
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.glob("*/*"))
    }


def _compile(source: str, architecture: int) -> bytes:
    nvrtc, headers = _nvrtc(), _headers()

    def checked(status: Any, value: Any = None) -> Any:
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise RuntimeError(f"NVRTC failed with {status!r}")
        return value

    def fetch(size: Any, content: Any) -> bytes:
        buffer = bytearray(checked(*size(program)))
        checked(*content(program, buffer))
        return bytes(buffer)

    names = [name.encode() for name in headers]
    program = checked(
        *nvrtc.nvrtcCreateProgram(
            source.encode(), b"generated.cu", len(names), [*headers.values()], names
        )
    )
    try:
        options = [
            option.encode() for option in [*_OPTIONS, f"--gpu-architecture=sm_{architecture}"]
        ]
        [status] = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode()
            raise RuntimeError(f"NVRTC could not compile a kernel for sm_{architecture}:\n{log}")
        return fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _cache_folder() -> pathlib.Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return pathlib.Path(os.environ.get("JAXFIELD_CACHE") or f"{caches}/jaxfield")


def cubin(source: str, architecture: int) -> bytes:
    """A cache file is a checksum of its name and its cubin, and then the cubin."""
    inputs = source, architecture, _OPTIONS, _headers(), _nvrtc().nvrtcVersion()[1:]
    name = hashlib.sha256(repr(inputs).encode()).hexdigest()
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
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
            file.write(checksum(code) + code)
        os.replace(file.name, path)
    return code


@functools.cache
def load(source: str) -> int:
    """Readies the kernel for every card of this process, and gives the key that launches it."""
    key = int.from_bytes(hashlib.sha256(source.encode()).digest()[:8]) >> 1 | 1
    capabilities = {device.compute_capability for device in jax.local_devices(backend="cuda")}
    for architecture in (int(capability.replace(".", "")) for capability in capabilities):
        modules.module_for("cuda").load_generated(key, architecture, cubin(source, architecture))
    return key
