"""JAX fixes its devices when it starts, so these tests run in processes of their own."""

import concurrent.futures
import pathlib
import socket

import pytest

from tests.oracle import run_python


@pytest.mark.parametrize("part", ["batches", "callers", "not batches and not callers"])
def test_on_eight_devices(part):
    path = pathlib.Path(__file__).with_name("on_eight_devices.py")
    result = run_python(
        "-m", "pytest", "-n0", str(path), "-k", part, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="8"
    )
    assert result.returncode == 0, result.stdout


def test_two_processes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def run(rank):
        return run_python(
            "-m", "tests.runtime.sharding.one_of_two_processes", address, rank, JAX_PLATFORMS="cpu"
        )

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for result in pool.map(run, "01"):
            assert "same words" in result.stdout, result.stderr
