"""`python -m benchmarks.chart benchmark.json docs/peers.svg` draws times against the peers'."""

import json
import pathlib
import sys

import matplotlib.pyplot as plt

SHOWN = {
    "eval_100x20": "Evaluate 100 MLEs of 2^20",
    "eq_24": "eq table, 24 variables",
    "fix_100x20": "Bind a variable, 100 MLEs of 2^20",
    "transpose_tall": "Transpose 2^22 by 100",
    "inverse_goldilocks": "Invert 2^26, Goldilocks",
    "ntt_64x20": "64 NTTs of 2^20, BabyBear",
    "ntt_goldilocks_1x24": "One NTT of 2^24, Goldilocks",
    "merkle_64x21": "Merkle tree, 64 by 2^21",
    "commit_64x20": "Encode and commit 64 by 2^20",
    "sumcheck_24": "Product sumcheck, 2^24",
}


def draw(report_path: str, image_path: str) -> None:
    report = json.loads(pathlib.Path(report_path).read_text())
    rows = [row for name in SHOWN for row in report["cases"] if row["name"] == name]
    figure, axes = plt.subplots(figsize=(8.5, 4.6), layout="constrained")
    places = range(len(rows))
    ours = axes.barh(
        [y - 0.2 for y in places], [1 / row["vs_recorded_peer"] for row in rows], 0.4, color="C0"
    )
    theirs = axes.barh([y + 0.2 for y in places], 1, 0.4, color="0.8")
    axes.bar_label(ours, [f" jaxfield {row['us']:.0f} µs" for row in rows], fontsize=8)
    axes.bar_label(
        theirs, [" {} {:.0f} µs".format(*row["recorded_peer"]) for row in rows], fontsize=8
    )
    axes.set_yticks(places, [SHOWN[row["name"]] for row in rows])
    axes.set(
        xticks=[0, 0.5, 1], xlim=(0, 1.25), xlabel="Time, as a share of the peer's recorded time"
    )
    axes.set_title(f"{report['device']}; shorter is faster", loc="left")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "jaxfield"}):
        figure.savefig(image_path, metadata={"Date": None})


if __name__ == "__main__":
    draw(*sys.argv[1:])
