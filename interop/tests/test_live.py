"""Runs the peers themselves. JAXFIELD_INTEROP is the path of the `jaxfield-interop` command."""

import json
import lzma
import os
import subprocess

import numpy as np
import pytest

import jaxfield as jf
from tests.air.test_air import FIBONACCI, NUMBERS
from tests.oracle import DATA, PRIMES, random_array
from workloads import airs, statements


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


def statement_file(case, config, folder):
    options = json.loads(config.to_json())
    options = {
        name: x for name, x in options.items() if name not in ("format", "version", "params")
    }
    options["hiding"] = options.pop("zero_knowledge")
    tables = [
        {"air": json.loads(table.air.to_json()), "trace": table.trace, "public": table.public}
        | ({"fixed": table.fixed} if table.fixed else {})
        for table in case.listed
    ]
    statement = {"config": options} | (
        {"tables": tables} if isinstance(case.tables, list) else {"table": tables[0]}
    )
    (folder / "theirs.json").write_text(json.dumps(statement))
    if fixed := case.fixed():
        statement["fixed_commitment"] = fixed.commitment.cap.tolist()
    (folder / "ours.json").write_text(json.dumps(statement))
    return folder / "theirs.json", folder / "ours.json"


def real(name):
    table = statements.Table(airs.exported(name), airs.case_of(name)["trace"])
    return statements.Case(
        jf.stark.Config(
            jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False, query_proof_of_work_bits=4
        ),
        table,
    )


CASES = statements.STORED | statements.OTHERS


@pytest.mark.parametrize("name", [*CASES, "plonky3_poseidon2", "plonky3_keccak"])
def test_each_side_accepts_the_others_proof(name, tmp_path):
    case, path = CASES.get(name) or real(name), tmp_path / "proof"
    proof = case.prove()
    theirs, ours = statement_file(case, proof.config, tmp_path)
    data = proof.to_bytes()
    path.write_bytes(data)
    run = interop("stark-verify", ours, path)
    assert run.returncode == 0, run.stderr
    if levels := json.loads(run.stdout).get("security"):
        assert int(proof.security.conjectured) == int(levels["conjectured"])
        assert int(proof.security.proven) == int(
            max(levels["unique_decoding"], levels["list_decoding"])
        )
    path.write_bytes(data[:9] + bytes([data[9] ^ 1]) + data[10:])
    assert interop("stark-verify", ours, path).returncode == 2

    run = interop("stark-prove", theirs, path)
    assert run.returncode == 0, run.stderr
    assert (path.read_bytes() == data) != case.config.zero_knowledge
    fixed = case.fixed() and case.fixed().commitment
    if fixed:  # with zero knowledge, Plonky3 salts it
        fixed = jf.stark.Commitment(
            fixed.cap.field(json.loads(run.stdout)["fixed_commitment"]), fixed.heights
        )
    arguments = case.each("air"), path.read_bytes(), case.each("public")
    assert jf.stark.verify(case.config, *arguments, fixed=fixed) == proof.heights
    if name in statements.STORED:
        stored = DATA / f"proofs/{name}.bin"
        if os.environ.get("JAXFIELD_STORE"):
            stored.write_bytes(path.read_bytes())
        assert stored.read_bytes() == path.read_bytes()
