"""`python -m tests.stress [size] [memcheck] [racecheck] [initcheck]` needs a GPU to itself."""

import concurrent.futures
import functools
import os
import pathlib
import re
import subprocess
import sys

from tests.oracle import EXTENSIONS

PARTS = 5  # processes for each prime, as compiling takes most of the time
SANITIZER = [
    "compute-sanitizer",
    "--report-api-errors=no",
    "--print-limit=0",
    "--show-backtrace=device",
    "--target-processes=application-only",  # it crashes when it follows XLA's child processes
]
SECOND_STREAM_PASS = "dynamic-slice-copy-fusion-async-wrapper"
# initcheck takes the zero constants in XLA's own code for unwritten memory, even in plain JAX.
# A word that a kernel leaves unwritten still shows, when its result is copied to the host.
READ_BY_XLA = re.compile(r"Uninitialized __global__ memory read.*\n=+ +at (?!.*jf::|generated)")


def sanitize_part(tool, field, part):
    # XLA's own allocator would hide the ends of buffers, and hand out memory that looks written.
    environment = os.environ | {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}
    environment["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"  # its trial runs would be checked too
    if tool == "initcheck":  # it can miss a write by one of XLA's copies on a second stream
        environment["XLA_FLAGS"] += f" --xla_disable_hlo_passes={SECOND_STREAM_PASS}"
    program = [sys.executable, "-m", "tests.stress.every_kernel", field, part, PARTS]
    command = [*SANITIZER, f"--tool={tool}", *map(str, program)]
    run = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    summary = re.search(r"SUMMARY: (\d+).*", run.stdout)
    excused = len(READ_BY_XLA.findall(run.stdout))
    failed = run.returncode != 0 or not summary or int(summary[1]) != excused
    if failed:
        print(*(x for x in re.split(r"\n=+ \n", run.stdout) if not READ_BY_XLA.search(x)), sep="\n")
    print(tool, field, part, summary and summary[0], f"({excused} in XLA's code)", flush=True)
    return failed


def sanitize(tool):
    runs = [(field, part) for field in EXTENSIONS for part in range(PARTS)]
    with concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        return any(list(pool.map(lambda run: sanitize_part(tool, *run), runs)))


def size():
    path = pathlib.Path(__file__).with_name("at_size.py")
    memory = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true", "XLA_CLIENT_MEM_FRACTION": "0.95"}
    command = [sys.executable, "-m", "pytest", "-n0", "-q", path]
    return subprocess.run(command, env=os.environ | memory).returncode


TOOLS = ["memcheck", "racecheck", "initcheck"]
CHECKS = {"size": size} | {tool: functools.partial(sanitize, tool) for tool in TOOLS}
failed = [name for name in sys.argv[1:] or CHECKS if CHECKS[name]()]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
