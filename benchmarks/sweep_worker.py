"""One process of the sweep: it compiles a function's calls, and later times and judges them."""

import collections
import dataclasses
import functools
import re
import timeit
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import jaxfield as jf
from benchmarks import timing
from benchmarks.__main__ import copy_bytes_per_us, nbytes, select
from benchmarks.case import elements, size, words
from benchmarks.sweep_calls import CALLS, Call, host_calls, is_arithmetic, nearest_case

USUAL_BYTES = size(28)  # read and written
COMPILE_SECONDS, GENERATED_COMPILE_SECONDS = 0.5, 3
EAGER_OVER_JIT, OVER_NEAREST, CPU_REFERENCE_OVER_KERNEL = 2, 1.5, 4
QUEUE_SECONDS = 0.006

Row = dict[str, Any]
Shape = tuple[int, int]  # rows and their length


@dataclasses.dataclass(frozen=True)
class Trial:
    row: Row
    ways: dict[str, Callable[[], Any]]
    time_reference: Callable[[], float] | None = None


_prepared: list[Trial] = []


def draw_shape(call: Call, field: jf.Field, seed: int) -> Shape:
    """Many short rows, some of medium length or one long row, of 1 to 10 times the usual size."""
    rng, n = np.random.default_rng(seed), min(call.longest or 1024, 1024)
    sample = draw_arguments(call, field, (1, n))
    moved = nbytes([sample, jax.eval_shape(call.function, *sample)])
    entries = int(USUAL_BYTES * 10 ** rng.random() / max(moved / n, 4))
    has_rows = bool({..., "rows"}.intersection(call.arguments[0]))
    lengths = [rng.integers(8, 64), rng.integers(2**10, 2**14), entries]
    n = min(int(rng.choice(lengths)) if has_rows else entries, call.longest or entries)
    n = 1 << n.bit_length() - 1 if call.power_of_two else n
    return entries // n if has_rows else 1, n


def draw_arguments(call: Call, field: jf.Field, shape: Shape) -> tuple[Any, ...]:
    drawn = [
        words(*own, below=kind) if isinstance(kind, int) else elements(kind, *own)
        for kind, own in call.types(field, field.extension, shape[:1], shape[1])
    ]
    return call.prepare(*drawn)


def call_trial(name: str, field: jf.Field, shape: Shape) -> Trial:
    call = CALLS[name]
    arguments = draw_arguments(call, field, shape)
    ways = {"jit": jax.jit(lambda *arguments: call.function(*arguments)), "eager": call.function}
    row = {"name": name, "shape": shape} | timing.compilation(ways["jit"], arguments)
    row["bytes"] = nbytes(arguments) + nbytes(ways["jit"](*arguments))
    axes = [0 if argument[1:2] == (...,) else None for argument in call.arguments]
    if shape[0] > 1 and axes[0] == 0:
        ways["vmap"] = jax.jit(jax.vmap(call.function, axes))

    def time_reference() -> float:
        reference = jax.jit(functools.partial(call.function, implementation="reference"))
        compiled = reference.lower(*arguments).compile()
        return 1e6 * timeit.timeit(lambda: jax.block_until_ready(compiled(*arguments)), number=1)

    return Trial(
        row,
        {way: functools.partial(function, *arguments) for way, function in ways.items()},
        time_reference if jax.default_backend() == "cpu" and is_arithmetic(name) else None,
    )


def host_trials(field: jf.Field, seed: int) -> list[Trial]:
    shape = int(np.random.default_rng(seed).integers(4, 16)), USUAL_BYTES // 64 // field.words
    return [
        Trial({"name": name, "shape": shape}, {"eager": call, "transfer": transfer})
        for name, (call, transfer) in host_calls(elements(field, *shape)).items()
    ]


def prepare(name: str, field_name: str, seed: int) -> None:
    _prepared.clear()
    field = getattr(jf, field_name)
    if name == "host":
        trials = host_trials(field, seed)
    else:
        shapes = (1, 8), draw_shape(CALLS[name], field, seed)
        trials = [call_trial(name, field, shape) for shape in shapes]
    for trial in trials:
        trial.row["field"] = field_name
        for call in trial.ways.values():
            jax.block_until_ready(call())
    _prepared.extend(trials)


def us_per_byte(case_name: str | None) -> float:
    if case_name is None:
        return 1 / copy_bytes_per_us()
    [case] = select([case_name])
    inputs = case.inputs()
    call = functools.partial(jax.jit(case.function), *inputs)
    return timing.queued(call, QUEUE_SECONDS) / (nbytes(inputs) + nbytes(call()))


def speed_gap(trial: Trial, yardstick: float) -> tuple[float, str, str]:
    """How many times its limit the slowest way takes, that way, and what sets the limit."""
    row, us = trial.row, trial.row["us"]
    if "transfer" in us:
        return us["eager"] / us["transfer"] / OVER_NEAREST, "eager", "a transfer"
    if row["bytes"] < USUAL_BYTES // 4:
        return us["eager"] / us["jit"] / EAGER_OVER_JIT, "eager", "jit"
    way = max(us, key=us.get)
    limits = {
        nearest_case(row["name"], row["field"]) or "a copy": OVER_NEAREST * yardstick * row["bytes"]
    }
    if trial.time_reference and us[way] > max(limits.values()):
        limits["the reference"] = trial.time_reference() / CPU_REFERENCE_OVER_KERNEL
    against = max(limits, key=limits.__getitem__)
    return us[way] / limits[against], way, against


def gpu_profile(call: Callable[[], Any]) -> str:
    spent: collections.Counter[str] = collections.Counter()
    for start, end, name in (events := timing.gpu_events(call)):
        spent[re.sub(r"void |jf::|\(anonymous namespace\)::|[<(].*", "", name)] += round(
            end - start
        )
    longest = ", ".join(f"{name} {us}" for name, us in spent.most_common(3))
    return f"{spent.total()} µs on the GPU in {len(events)} steps: {longest}"


def measure(yardstick: float) -> list[Row]:
    """`yardstick` is the nearest case's time for a byte. A distance is a time over its limit."""
    for trial in _prepared:
        row = trial.row
        row["us"] = {way: timing.queued(call, QUEUE_SECONDS) for way, call in trial.ways.items()}
        distance, way, against = speed_gap(trial, yardstick)
        if distance > 1 and jax.default_backend() == "gpu":
            row["profile"] = gpu_profile(trial.ways[way])
        is_generated = row["name"].startswith(("fuse", "sumcheck"))
        limit = GENERATED_COMPILE_SECONDS if is_generated else COMPILE_SECONDS
        row["distance"], row["goal"] = max(
            (distance, f"{way} against {against}"),
            (row.get("compile_s", 0) / limit, "compile time"),
        )
    return [trial.row for trial in _prepared]
