"""`python -m tests.stress` runs the checks that need a large GPU to themselves."""

import concurrent.futures
import itertools
import os
import pathlib
import subprocess
import sys

from tests.oracle import PRIMES

TOOLS = ["memcheck", "racecheck", "initcheck"]


def sanitize(tool, field):
    # XLA's own allocator would hide the ends of buffers, and hand out memory that looks written.
    environment = os.environ | {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}
    command = [
        "compute-sanitizer",
        "--tool",
        tool,
        "--error-exitcode",
        "1",
        "--report-api-errors",
        "no",
    ]
    command += ["--print-limit", "5", sys.executable, "-m", "tests.stress.every_kernel", field.name]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    report = run.stdout + run.stderr[-2000:] if run.returncode else run.stdout.splitlines()[-1]
    print(f"{tool} {field}: {report}", flush=True)
    return run.returncode


def at_size():
    path = pathlib.Path(__file__).with_name("at_size.py")
    environment = os.environ | {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "true",
        "XLA_CLIENT_MEM_FRACTION": "0.95",
    }
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-n0", "-q", path], env=environment
    ).returncode


failures = at_size()
with concurrent.futures.ThreadPoolExecutor() as pool:
    failures += sum(pool.map(sanitize, *zip(*itertools.product(TOOLS, PRIMES), strict=True)))
sys.exit(failures != 0)
