"""`python -m benchmarks.sweep [pattern ...]` times every public function on shapes from a seed.

It ends with the calls that are furthest from the goals of docs/performance.md.
"""

import argparse
import fnmatch
import functools
import json
import pathlib
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import jaxfield as jf
from benchmarks import timing
from benchmarks.__main__ import copy_bytes_per_us, nbytes
from benchmarks.case import elements, size, words
from tests.catalogue import ENTRIES, Entry
from tests.oracle import FIELDS

COMPILE_SECONDS, EAGER_OVER_JIT, SHARE_OF_COPY = 0.5, 2, 0.7


def shapes(rng: np.random.Generator, entry: Entry, total: int) -> dict[str, tuple[int, int]]:
    """Rows and lengths, for about `total` entries."""
    lengths = {
        "tiny": 8,
        "short rows": int(rng.integers(8, 64)),
        "odd rows": int(rng.integers(2**10, 2**14)) | 1,
        "one row": total - int(rng.integers(total // 4)),
    }
    result = {}
    for name, n in lengths.items():
        n = min(n, entry.longest or n)
        n = 1 << n.bit_length() - 1 if entry.power_of_two else n
        result[name] = 1 if name in ("tiny", "one row") else max(total // n, 1), n
    return result


def time_calls(entry: Entry, field: jf.Field, rows: int, n: int) -> dict[str, float]:
    def draw(batch: tuple[int, ...]) -> list[Any]:
        return [
            words(*shape, below=kind) if isinstance(kind, int) else elements(kind, *shape)
            for kind, shape in entry.types(field, field.extension, batch, n)
        ]

    first, *rest = arguments = draw((rows,))
    jitted = jax.jit(lambda *arguments: entry.function(*arguments))
    start = time.perf_counter()
    compiled = jitted.lower(*arguments).compile()
    row = {
        "compile_s": time.perf_counter() - start,
        "temporary_bytes": compiled.memory_analysis().temp_size_in_bytes,
        "bytes": nbytes(arguments) + nbytes(jitted(*arguments)),
        "jit_us": timing.queued(lambda: jitted(*arguments)),
        "eager_us": timing.queued(lambda: entry.function(*arguments)),
    }
    if entry.arguments[0][1:2] == (...,):  # the rows are a batch, which `vmap` can take over
        axes = [0 if argument[1:2] == (...,) else None for argument in entry.arguments]
        mapped = jax.jit(jax.vmap(entry.function, axes))
        row["vmap_us"] = timing.queued(lambda: mapped(first, *rest))
    return row


def time_conversions(field: jf.Field, total: int) -> Iterator[tuple[str, dict[str, float]]]:
    x = elements(field, total)
    values, data = x.to_numpy(), x.to_bytes()
    for name, call in {
        "F(...)": functools.partial(field, values),
        "to_numpy": x.to_numpy,
        "to_bytes": x.to_bytes,
        "from_bytes": functools.partial(field.from_bytes, data, x.shape),
    }.items():
        yield name, {"bytes": 2 * len(data), "eager_us": timing.queued(call)}


def distance(row: dict[str, Any], copy_rate: float) -> tuple[float, str]:
    """How many times a goal is missed. Calls bound by arithmetic cannot reach copy speed."""
    gaps = {"compile time": row.get("compile_s", 0) / COMPILE_SECONDS}
    if row["shape"] == "tiny":
        gaps["eager call"] = row["eager_us"] / row["jit_us"] / EAGER_OVER_JIT
    else:
        for way in {"jit_us", "eager_us", "vmap_us"}.intersection(row):
            gaps[f"{way[:-3]} against copy"] = row[way] * SHARE_OF_COPY * copy_rate / row["bytes"]
    return max((gap, goal) for goal, gap in gaps.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'mle.*' or 'host'")
    parser.add_argument("--fields", nargs="+", choices=list(map(str, FIELDS)), default=FIELDS)
    parser.add_argument("--entries", type=int, default=size(22), help="in each large input")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=pathlib.Path, default="sweep.json")
    options = parser.parse_args()
    names = [n for n in [*ENTRIES, "host"] if any(fnmatch.fnmatch(n, p) for p in options.patterns)]
    if not names:
        parser.error(f"no function matches {options.patterns}")
    rng, copy_rate, report = np.random.default_rng(options.seed), copy_bytes_per_us(), []

    def record(name: str, field: jf.Field, shape: str, times: dict[str, Any]) -> None:
        row = {"name": name, "field": str(field), "shape": shape, **times}
        row["distance"], row["goal"] = distance(row, copy_rate)
        report.append(row)
        options.json.write_text(json.dumps(report, indent=1))

    for done, name in enumerate(names):
        for field in (getattr(jf, str(field)) for field in options.fields):
            print(f"[{done + 1}/{len(names)}] {name} {field}", flush=True)
            if name == "host":
                for conversion, times in time_conversions(field, options.entries):
                    record(conversion, field, "one row", times)
                continue
            for shape, (rows, n) in shapes(rng, ENTRIES[name], options.entries).items():
                times = time_calls(ENTRIES[name], field, rows, n)
                record(name, field, shape, {"rows": rows, "length": n, **times})

    for row in sorted(report, key=lambda row: -row["distance"])[:40]:
        print("{distance:8.1f}x {goal:20} {name} {field} {shape}".format(**row))


if __name__ == "__main__":
    main()
