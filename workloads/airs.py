"""Real AIRs: the peers' exported ones, and Plonky3's Poseidon2 written in Python."""

import functools
import json
import lzma
import pathlib

import numpy as np

import jaxfield as jf
from jaxfield.poseidon2 import PLONKY3_KOALABEAR

FOLDER = pathlib.Path(__file__).parents[1] / "tests/data/airs"
NAMES = sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.air.json.xz"))


@functools.cache
def exported(name):
    return jf.Air.from_json(lzma.decompress((FOLDER / f"{name}.air.json.xz").read_bytes()))


def case_of(name):
    return json.loads(lzma.decompress((FOLDER / f"{name}.case.json.xz").read_bytes()))


def _mixed(state):
    """The circulant (2, 3, 1, 1) on each four lanes, and then each lane gains its column's sum."""
    a, b, c, d = state.reshape(4, 4).T
    ab, cd = a + b, c + d
    all_b, all_d = ab + cd + b, ab + cd + d
    blocks = jf.stack([all_b + ab, all_b + 2 * c, all_d + cd, all_d + 2 * a], 1)
    return (blocks + jf.sum(blocks, 0)).ravel()


def _permute(state, committed):
    """committed(values) gives the columns that stand for them, which keeps the degree at 3."""
    params, state = PLONKY3_KOALABEAR, _mixed(state)
    for constants in params.initial_constants:
        state = committed(_mixed((state + constants) ** 3))
    for constant in params.partial_constants:
        state = jf.concatenate([committed((state[:1] + constant) ** 3), state[1:]])
        state = (jf.sum(state) + state * params.internal_diagonal) * params.internal_scale
    for constants in params.final_constants:
        state = committed(_mixed((state + constants) ** 3))


def poseidon2_row(inputs):
    """The 164 columns, for `jf.map_rows`."""
    columns = [inputs]
    _permute(inputs, lambda values: columns.append(values) or values)
    return jf.concatenate(columns)


def _poseidon2(t):
    constraints, used = [], 16

    def committed(values):
        nonlocal used
        columns, used = t.row[used : used + len(values)], used + len(values)
        constraints.append(values - columns)
        return columns

    _permute(t.row[:16], committed)
    return constraints


@functools.cache
def poseidon2():
    return jf.Air(_poseidon2, width=164, name="Poseidon2")


def on_one_table(air):
    """The AIR as a function of one row, which has what it reads of the next row, its fixed columns
    and its selectors as further columns. Also that row's width.
    """
    reads, shapes = air._definition.reads, air._definition.layout.shapes
    places, width = {"row": np.arange(air.width)}, air.width
    for source in (x for x in reads if x not in ("row", "public")):
        places[source] = np.zeros(shapes[source], int)
        places[source].flat[reads[source]] = width + np.arange(len(reads[source]))
        width += len(reads[source])

    def folded(x, alpha, public):
        values = air.constraints(public=public, **{k: x[place] for k, place in places.items()})
        return jf.vecdot(values, jf.flip(jf.powers(alpha, air.num_constraints)))

    return folded, width
