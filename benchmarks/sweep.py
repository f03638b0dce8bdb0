"""`python -m benchmarks.sweep [pattern ...]` times every public function on shapes from a seed.

It ends with the calls that are furthest from the goals of docs/performance.md.
"""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the workers share one GPU

import argparse
import concurrent.futures
import fnmatch
import functools
import itertools
import json
import multiprocessing
import pathlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import jaxfield as jf
from benchmarks import timing
from benchmarks.__main__ import copy_bytes_per_us, nbytes, select
from benchmarks.case import elements, size, words
from benchmarks.sweep_calls import CALLS, host_calls, nearest_case
from tests.catalogue import Entry
from tests.oracle import FIELDS

USUAL_BYTES = size(28)  # read and written
COMPILE_SECONDS, GENERATED_COMPILE_SECONDS, EAGER_OVER_JIT, OVER_NEAREST = 0.5, 3, 2, 1.5
QUEUE_SECONDS, SHOWN = 0.003, 60

Row = dict[str, Any]
Task = tuple[Callable[..., list[Row]], str, str, int | None]
Shape = tuple[int, int]  # rows and their length


def is_batched(argument: tuple) -> bool:
    return argument[1:2] == (...,)


def draw_shape(entry: Entry, field: jf.Field, seed: int) -> Shape:
    """Many short rows, some of medium length or one long row, of 1 to 10 times the usual size."""
    rng, n = np.random.default_rng(seed), min(entry.longest or 1024, 1024)
    sample = draw_arguments(entry, field, (1, n))
    moved = nbytes([sample, jax.eval_shape(entry.function, *sample)])
    entries = int(USUAL_BYTES * 10 ** rng.random() / max(moved / n, 4))
    has_rows = bool({..., "rows"}.intersection(entry.arguments[0]))
    lengths = [rng.integers(8, 64), rng.integers(2**10, 2**14), entries]
    n = min(int(rng.choice(lengths)) if has_rows else entries, entry.longest or entries)
    n = 1 << n.bit_length() - 1 if entry.power_of_two else n
    return entries // n if has_rows else 1, n


def draw_arguments(entry: Entry, field: jf.Field, shape: Shape) -> list[Any]:
    return [
        words(*own, below=kind) if isinstance(kind, int) else elements(kind, *own)
        for kind, own in entry.types(field, field.extension, shape[:1], shape[1])
    ]


def share_lock(lock: Any) -> None:
    global _clock_lock
    _clock_lock = lock


def clock(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Workers compile side by side, but take turns to measure."""
    for call in calls.values():
        jax.block_until_ready(call())
    with _clock_lock:
        return {key: timing.queued(call, QUEUE_SECONDS) for key, call in calls.items()}


def time_call(name: str, field_name: str, seed: int | None) -> list[Row]:
    """Without a seed the call is tiny."""
    entry, field = CALLS[name], getattr(jf, field_name)
    shape = (1, 8) if seed is None else draw_shape(entry, field, seed)
    arguments = draw_arguments(entry, field, shape)
    ways = {"jit": jax.jit(lambda *arguments: entry.function(*arguments)), "eager": entry.function}
    row = {"name": name, "field": field_name, "shape": shape}
    row |= timing.compilation(ways["jit"], arguments)
    row["bytes"] = nbytes(arguments) + nbytes(ways["jit"](*arguments))
    if shape[0] > 1 and is_batched(entry.arguments[0]):
        axes = [0 if is_batched(argument) else None for argument in entry.arguments]
        ways["vmap"] = jax.jit(jax.vmap(entry.function, axes))
    return [row | {"us": clock({k: functools.partial(f, *arguments) for k, f in ways.items()})}]


def time_host_calls(_: str, field_name: str, seed: int) -> list[Row]:
    field = getattr(jf, field_name)
    shape = int(np.random.default_rng(seed).integers(4, 16)), USUAL_BYTES // 64 // field.words
    calls = host_calls(elements(field, *shape))
    row = {"field": field_name, "shape": shape}
    return [
        row | {"name": name, "us": clock({"eager": call, "transfer": transfer})}
        for name, (call, transfer) in calls.items()
    ]


def us_per_byte(case_name: str | None) -> float:
    if case_name is None:
        with _clock_lock:
            return 1 / copy_bytes_per_us()
    [case] = select([case_name])
    inputs = case.inputs()
    call = functools.partial(jax.jit(case.function), *inputs)
    return clock({"jit": call})["jit"] / (nbytes(inputs) + nbytes(call()))


def gaps(row: Row, yardsticks: dict[str | None, float]) -> Iterator[tuple[float, str]]:
    """For each goal that applies, how many times its limit the call takes."""
    us = row["us"]
    if "transfer" in us:
        yield us["eager"] / us["transfer"] / OVER_NEAREST, "against a transfer"
        return
    is_generated = row["name"].startswith(("fuse", "sumcheck"))
    limit = GENERATED_COMPILE_SECONDS if is_generated else COMPILE_SECONDS
    yield row["compile_s"] / limit, "compile time"
    if row["bytes"] < USUAL_BYTES // 4:
        yield us["eager"] / us["jit"] / EAGER_OVER_JIT, "eager against jit"
        return
    nearest = nearest_case(row["name"], row["field"])
    for way, own in us.items():
        limit = OVER_NEAREST * yardsticks[nearest] * row["bytes"]
        yield own / limit, f"{way} against {nearest or 'a copy'}"


def worst_first(report: dict[Task, list[Row]]) -> list[Row]:
    return sorted(itertools.chain(*report.values()), key=lambda row: -row["distance"])


def plan(names: list[str], fields: list[str], seed: int) -> Iterator[Task]:
    rng = np.random.default_rng(seed)
    for name, field in itertools.product(names, fields):
        if name != "host":
            yield time_call, name, field, None
        yield (
            time_host_calls if name == "host" else time_call,
            name,
            field,
            int(rng.integers(2**32)),
        )


def main() -> None:
    parser, fields = argparse.ArgumentParser(description=__doc__), list(map(str, FIELDS))
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'mle.*' or 'host'")
    parser.add_argument("--fields", nargs="+", choices=fields, default=fields)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="each needs 12 GB on a GPU")
    parser.add_argument("--json", type=pathlib.Path, default="sweep.json")
    options = parser.parse_args()
    names = [n for n in [*CALLS, "host"] if any(fnmatch.fnmatch(n, p) for p in options.patterns)]
    if not names:
        parser.error(f"no function matches {options.patterns}")

    context = multiprocessing.get_context("spawn")
    report: dict[Task, list[Row]] = {}

    def run(tasks: list[Task]) -> None:
        futures = {pool.submit(*task): task for task in tasks}
        for future in concurrent.futures.as_completed(futures):
            task = futures[future]
            report[task] = [] if future.exception() else future.result()
            for row in report[task]:
                row["distance"], row["goal"] = max(gaps(row, yardsticks))
            print(
                f"[{len(report)}/{len(planned)}]", *task[1:3], future.exception() or "", flush=True
            )
            options.json.write_text(json.dumps(worst_first(report)))

    with concurrent.futures.ProcessPoolExecutor(
        options.workers, context, share_lock, (context.Lock(),)
    ) as pool:
        cases = {nearest_case(name, field) for name in names for field in options.fields}
        yardsticks = {case: pool.submit(us_per_byte, case).result() for case in cases}
        run(planned := list(plan(names, options.fields, options.seed)))
        # Other workers' first calls disturb a measurement, so the worst are repeated alone.
        ranked = sorted(
            planned, key=lambda task: -max([0, *(row["distance"] for row in report[task])])
        )
        for task in ranked[: SHOWN * (options.workers > 1)]:
            run([task])

    for row in worst_first(report)[:SHOWN]:
        print("{distance:6.1f}x {goal:34} {name} {field} {shape}".format(**row))
    if failed := [task[1:] for task, rows in report.items() if not rows]:
        raise SystemExit(f"failed: {failed}")


if __name__ == "__main__":
    main()
