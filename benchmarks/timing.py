"""Times a call. Times are in microseconds."""

import pathlib
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

QUEUES = 5
CALLS_IN_ONE_PROGRAM = 16


def queued(call: Callable[[], Any], queue_seconds: float = 0.03) -> float:
    """The median over several queues of calls, each waited for once at its end."""

    def time_queue(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        jax.block_until_ready(call())
        return (time.perf_counter() - start) / calls

    time_queue(1)
    calls = max(1, round(queue_seconds / time_queue(2)))
    return 1e6 * statistics.median(time_queue(calls) for _ in range(QUEUES))


def compilation(jitted: Any, inputs: Sequence[Any]) -> dict[str, float]:
    """The seconds that tracing and compiling take, and the program's temporary memory."""
    start = time.perf_counter()
    compiled = jitted.lower(*inputs).compile()
    seconds = time.perf_counter() - start
    return {"compile_s": seconds, "temporary_bytes": compiled.memory_analysis().temp_size_in_bytes}


def gpu_events(call: Callable[[], Any]) -> list[tuple[float, float, str]]:
    """The start, end and name of everything that the GPU runs for one call."""
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            jax.block_until_ready(call())
        [path] = pathlib.Path(folder).rglob("*.xplane.pb")
        profile = jax.profiler.ProfileData.from_file(str(path))
    return sorted(
        (event.start_ns / 1e3, event.end_ns / 1e3, event.name)
        for plane in profile.planes
        if plane.name.startswith("/device:GPU")
        for line in plane.lines
        if line.name.startswith("Stream")
        for event in line.events
    )


def on_device(function: Callable[..., Any], inputs: Sequence[Any]) -> float:
    """For calls quicker than Python: from the first kernel to the last of many in one program.

    Each call has its own copy of the inputs, so none is merged with another or finds them cached.
    """
    copies = [jax.tree.map(jnp.copy, inputs) for _ in range(CALLS_IN_ONE_PROGRAM)]
    program = jax.jit(lambda copies: [function(*copy) for copy in copies])
    for _ in range(3):
        jax.block_until_ready(program(copies))
    runs = [gpu_events(lambda: program(copies)) for _ in range(3)]
    spans = [max(end for _, end, _ in events) - events[0][0] for events in runs]
    return statistics.median(spans) / CALLS_IN_ONE_PROGRAM
