"""Runs the peers themselves. JAXFIELD_INTEROP is the path of the `jaxfield-interop` command."""

import json
import lzma
import os
import subprocess

import numpy as np
import pytest

import jaxfield as jf
from tests.air.test_air import FIBONACCI, NUMBERS
from tests.oracle import PRIMES, random_array
from workloads import airs


def interop(*arguments):
    command = [os.environ["JAXFIELD_INTEROP"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


def test_the_stored_airs_are_the_peers(tmp_path):
    assert interop("export", tmp_path).returncode == 0
    stored, fresh = (
        {path.name: lzma.decompress(path.read_bytes()) for path in folder.glob("*.xz")}
        for folder in (airs.FOLDER, tmp_path)
    )
    assert "plonky3_keccak.air.json.xz" in fresh
    assert [name for name in fresh if stored.get(name) != fresh[name]] == []


@pytest.mark.parametrize("name", ["fibonacci", "poseidon2"])
@pytest.mark.parametrize("F", PRIMES, ids=str)
def test_an_air_written_in_python_runs_in_plonky3(F, name, tmp_path):
    rng = np.random.default_rng(0)
    air, trace, public = FIBONACCI, F(NUMBERS), [34]
    if name == "poseidon2":
        trace = jf.map_rows(airs.poseidon2_row, [random_array(rng, F, (16, 4))])
        air, public = airs.poseidon2(), []
    noise, alpha = random_array(rng, F, trace.shape), random_array(rng, F.extension, ())
    case = {"modulus": str(F.modulus), "trace": trace.tolist(), "public": public}
    case |= {"alpha": alpha.tolist(), "noise": {"trace": noise.tolist(), "public": public}}
    (tmp_path / "air.json").write_text(air.to_json())
    (tmp_path / "case.json").write_text(json.dumps(case))
    report = json.loads(interop("fold", tmp_path / "air.json", tmp_path / "case.json").stdout)
    assert report["trace"]["holds"] and not report["noise"]["holds"]
    assert report["noise"]["folded"] == air.fold(noise, alpha, public).tolist()
