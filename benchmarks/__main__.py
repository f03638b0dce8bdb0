"""`python -m benchmarks [pattern ...]` prints a table of times and writes it as JSON."""

import argparse
import fnmatch
import functools
import importlib
import json
import pathlib
import pkgutil
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks import timing, topics
from benchmarks.case import Case, size, words

PYTHON_BOUND = 100  # microseconds; a queue of quicker calls may be measuring their dispatch

# heading, key, format
COLUMNS = [
    ("µs", "us", ".1f"),
    ("target", "target_us", ".0f"),
    ("of copy", "share_of_copy", ".0%"),
    ("vs recorded peer", "vs_recorded_peer", ".2f"),
    ("vs reference", "vs_reference", ".1f"),
    ("compile s", "compile_s", ".2f"),
    ("temporary", "temporary_share", ".1%"),
]


def select(patterns: list[str]) -> list[Case]:
    """The cases whose "topic/name" or name matches a pattern."""
    return [
        case
        for topic in pkgutil.iter_modules(topics.__path__)
        for case in importlib.import_module(f"{topics.__name__}.{topic.name}").CASES
        for name in [f"{topic.name}/{case.name}"]
        if any(fnmatch.fnmatch(name, p) or fnmatch.fnmatch(case.name, p) for p in patterns)
    ]


def nbytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def copy_bytes_per_us() -> float:
    """Into memory that is already mapped: on a CPU, page faults would make a copy look slow."""
    source, target = words(size(28)), words(size(28))
    copy = jax.jit(lambda source, _: source + 1, donate_argnums=1, keep_unused=True)

    def call() -> jax.Array:
        nonlocal target
        target = copy(source, target)
        return target

    return 2 * source.nbytes / timing.queued(call)


@jax.jit
def agree(ours: Any, theirs: Any) -> jax.Array:
    def same(a: jax.Array, b: jax.Array) -> jax.Array:
        floats = jnp.issubdtype(a.dtype, jnp.floating)
        return jnp.allclose(a, b, equal_nan=True) if floats else jnp.array_equal(a, b)

    return jnp.array(jax.tree.leaves(jax.tree.map(same, ours, theirs))).all()


def clock(jitted: Callable[..., Any], inputs: tuple[Any, ...]) -> dict[str, float]:
    us = timing.queued(lambda: jitted(*inputs))
    if us < PYTHON_BOUND and jax.default_backend() == "gpu":
        return {"us": timing.on_device(jitted, inputs), "queued_us": us}
    return {"us": us}


def measure(case: Case, copy_rate: float, with_reference: bool) -> dict[str, Any]:
    inputs = jax.block_until_ready(case.inputs())
    ours = jax.jit(lambda *inputs: case.function(*inputs))
    row: dict[str, Any] = {"name": case.name, **timing.compilation(ours, inputs)}
    output = ours(*inputs)
    if case.to_host and case.check:
        case.check(case.to_host(output), *inputs)
    elif with_reference and not case.has_quick_reference:
        on_cpu = functools.partial(jax.device_put, device=jax.devices("cpu")[0])
        if not agree(on_cpu(output), ours(*on_cpu(inputs))):
            raise AssertionError(f"{case.name} differs from the CPU's result")
    elif with_reference:
        reference = jax.jit(functools.partial(case.function, implementation="reference"))
        if not agree(output, reference(*inputs)):
            raise AssertionError(f"{case.name} differs from the reference")
        row["reference_us"] = timing.queued(lambda: reference(*inputs))
    read, written = nbytes(inputs), nbytes(output)
    del output

    to_host = case.to_host
    row |= {"us": timing.queued(lambda: to_host(ours(*inputs)))} if to_host else clock(ours, inputs)
    us = row["us"]
    row["share_of_copy"] = (read + written) / us / copy_rate
    row["temporary_share"] = row["temporary_bytes"] / max(read, written)
    if "reference_us" in row:
        row["vs_reference"] = row["reference_us"] / us
    if "H100" in jax.devices()[0].device_kind:
        row["target_us"] = case.target
        if case.peer:
            row |= {"recorded_peer": case.peer, "vs_recorded_peer": case.peer[1] / us}
    for name, prepare in case.live_peers.items():
        try:
            row.setdefault("vs_live_peers", {})[name] = timing.queued(prepare(*inputs)) / us
        except ModuleNotFoundError as error:
            print(f"{case.name}: skipping {name}: {error}")
    return row


def table_line(row: dict[str, Any]) -> str:
    cells = [format(row[key], spec) if row.get(key) is not None else "" for _, key, spec in COLUMNS]
    notes = [f"{ratio:.1f}x {name}" for name, ratio in row.get("vs_live_peers", {}).items()]
    if "queued_us" in row:
        notes.append(f"device time; {row['queued_us']:.0f} µs in a queue")
    notes += ["MISS"] * (row["us"] > (row.get("target_us") or row["us"]))
    return f"| {row['name']} | {' | '.join(cells)} | {', '.join(notes)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'mle/*' or 'eval_*'")
    parser.add_argument("--json", type=pathlib.Path, default="benchmark.json")
    parser.add_argument("--no-reference", action="store_true", help="neither check nor time it")
    arguments = parser.parse_args()
    cases = select(arguments.patterns)
    if not cases:
        parser.error(f"no case matches {arguments.patterns}")

    copy_rate, device = copy_bytes_per_us(), jax.devices()[0].device_kind
    report = {"device": device, "jax": jax.__version__, "copy_gb_s": copy_rate / 1e3, "cases": []}
    print(f"{device}, JAX {jax.__version__}, copy {copy_rate / 1e3:.1f} GB/s read plus written\n")
    print(f"| case | {' | '.join(heading for heading, _, _ in COLUMNS)} | notes |")
    print("| --- |" + " ---: |" * len(COLUMNS) + " --- |")
    for case in cases:
        report["cases"].append(measure(case, copy_rate, not arguments.no_reference))
        print(table_line(report["cases"][-1]), flush=True)
        arguments.json.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
