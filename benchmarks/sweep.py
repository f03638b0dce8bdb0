"""`python -m benchmarks.sweep [pattern ...]` times every public function on shapes from a seed.

It ends with the calls that are furthest from the goals of docs/performance.md.
"""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the workers share one GPU

import argparse
import concurrent.futures
import fnmatch
import itertools
import json
import multiprocessing
import pathlib

import numpy as np

from benchmarks import sweep_worker
from benchmarks.sweep_calls import CALLS, nearest_case
from benchmarks.sweep_worker import Row
from workloads.catalogue import FIELDS

SHOWN = 60


def parse_options() -> argparse.Namespace:
    parser, fields = argparse.ArgumentParser(description=__doc__), list(map(str, FIELDS))
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'mle.*' or 'host'")
    parser.add_argument("--fields", nargs="+", choices=fields, default=fields)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="each needs 12 GB on a GPU")
    parser.add_argument("--json", type=pathlib.Path, default="sweep.json")
    options = parser.parse_args()
    options.names = [
        name for name in [*CALLS, "host"] if any(fnmatch.fnmatch(name, p) for p in options.patterns)
    ]
    if not options.names:
        parser.error(f"no function matches {options.patterns}")
    return options


def main() -> None:
    options = parse_options()
    context, rng = multiprocessing.get_context("spawn"), np.random.default_rng(options.seed)
    workers = [concurrent.futures.ProcessPoolExecutor(1, context) for _ in range(options.workers)]
    tasks = list(itertools.product(options.names, options.fields))
    yardsticks: dict[str | None, float] = {}
    report: list[Row] = []
    failed = []
    # The workers compile side by side. Then each measures while the others are idle.
    for first in range(0, len(tasks), len(workers)):
        turn = [
            (worker, task, worker.submit(sweep_worker.prepare, *task, int(rng.integers(2**32))))
            for worker, task in zip(workers, tasks[first:], strict=False)
        ]
        concurrent.futures.wait(prepared for *_, prepared in turn)
        for number, (worker, task, prepared) in enumerate(turn, first + 1):
            if (case := nearest_case(*task)) not in yardsticks:
                yardsticks[case] = worker.submit(sweep_worker.us_per_byte, case).result()
            measured = worker.submit(sweep_worker.measure, yardsticks[case])
            if error := prepared.exception() or measured.exception():
                failed.append(task)
            else:
                report += measured.result()
            print(f"[{number}/{len(tasks)}]", *task, error or "", flush=True)
        report.sort(key=lambda row: -row["distance"])
        options.json.write_text(json.dumps(report))

    for row in report[:SHOWN]:
        print("{distance:6.1f}x {goal:34} {name} {field} {shape}".format(**row))
        if "profile" in row:
            print(" " * 8 + row["profile"])
    if failed:
        raise SystemExit(f"failed: {failed}")


if __name__ == "__main__":
    main()
