"""`python -m tests.stress [size] [sanitizers]` runs the checks that need a GPU to themselves."""

import concurrent.futures
import itertools
import os
import pathlib
import subprocess
import sys

from tests.oracle import PRIMES

TOOLS = ["memcheck", "racecheck", "initcheck"]
SANITIZER = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no", "--print-limit=5"]
SANITIZER += ["--target-processes=application-only"]  # it crashes on following XLA's ptxas runs


def sanitize(tool, field):
    # XLA's own allocator would hide the ends of buffers, and hand out memory that looks written.
    environment = os.environ | {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}
    program = [sys.executable, "-m", "tests.stress.every_kernel", field.name]
    command = [*SANITIZER, f"--tool={tool}", f"--prefix={tool} {field}:", *program]
    status = subprocess.run(command, env=environment).returncode
    print(f"{tool} {field}: exit status {status}", flush=True)
    return status


def sanitizers():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        return any(list(pool.map(sanitize, *zip(*itertools.product(TOOLS, PRIMES), strict=True))))


def size():
    path = pathlib.Path(__file__).with_name("at_size.py")
    memory = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_CLIENT_MEM_FRACTION": "0.95"}
    command = [sys.executable, "-m", "pytest", "-n0", "-q", path]
    return subprocess.run(command, env=os.environ | memory).returncode


PARTS = {"size": size, "sanitizers": sanitizers}
failed = [name for name in sys.argv[1:] or PARTS if PARTS[name]()]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
