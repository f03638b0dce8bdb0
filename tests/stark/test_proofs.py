import dataclasses

import jax
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, stark
from tests.oracle import DATA, assert_same
from workloads import statements
from workloads.statements import STORED, Table, case, counter

COUNTER, BATCH, HIDING = STORED.values()


def plonky3s(name):
    return (DATA / f"proofs/{name}.bin").read_bytes()


@pytest.mark.parametrize("name", STORED)
def test_our_bytes_are_plonky3s_unless_they_hide(name, device):
    own = STORED[name]
    data, heights = own.prove().to_bytes(), tuple(len(x.trace[0]) for x in own.listed)
    assert (data == plonky3s(name)) != own.config.zero_knowledge
    assert own.verify(data) == own.verify(bytearray(plonky3s(name))) == heights


def test_a_wrong_trace_yields_no_bytes(device):
    air, [trace], public, _ = COUNTER.tables
    wrong = KoalaBear([trace]).at[0, 5].add(3)
    with pytest.raises(
        jf.ConstraintError, match="row 4 of '_counter' breaks constraint 1: it is 3"
    ):
        stark.prove(COUNTER.config, air, wrong, public)
    proof = jax.jit(lambda x: stark.prove(COUNTER.config, air, x, public))(wrong)
    with pytest.raises(jf.ConstraintError) as caught:
        proof.to_bytes()
    assert (caught.value.row, caught.value.value) == (4, 3) and "is_transition" in caught.value.line


def test_lookups_that_do_not_balance_are_named(device):
    receiver, *others = BATCH.tables
    wrong = receiver._replace(trace=[[1, 1, 3, 1, 0, 0, 0, 0]])
    with pytest.raises(
        jf.ConstraintError, match=r"bus 7, \[2\] is received 2 more times"
    ) as caught:
        BATCH._replace(tables=[wrong, *others]).prove()
    assert (caught.value.bus, caught.value.value) == (7, [2])


def test_the_statement_is_the_verifiers():
    air, data = COUNTER.tables.air, plonky3s("counter")
    assert stark.verify(COUNTER.config, air, data, [5], heights=[8]) == (8,)
    other = jf.Air(
        lambda t: [t.is_first * (t.row - t.public), t.is_transition * (t.next - t.row)],
        width=1,
        num_public=1,
    )
    for config, air, public, heights in [
        (COUNTER.config, COUNTER.tables.air, [6], None),
        (COUNTER.config, COUNTER.tables.air, [5], [16]),
        (COUNTER.config, other, [5], None),
        (dataclasses.replace(COUNTER.config, num_queries=6), COUNTER.tables.air, [5], None),
    ]:
        with pytest.raises(jf.InvalidProof):
            stark.verify(config, air, data, public, heights=heights)


def test_the_fixed_columns_are_the_verifiers():
    receiver, *others = BATCH.tables
    changed = receiver._replace(fixed=[[0, 1, 2, 3, 4, 5, 6, 9]])
    with pytest.raises(jf.InvalidProof):
        BATCH._replace(tables=[changed, *others]).verify(plonky3s("batch"))


@pytest.mark.parametrize("name", STORED)
def test_any_changed_cut_or_extended_proof_is_invalid(name, rng):
    own, data = STORED[name], plonky3s(name)
    fixed = own.fixed() and own.fixed().commitment
    changed = [
        b"",
        data[:-1],
        data[1:],
        data + b"\0",
        data + data,
        b"\x81\0" + data[1:],
        b"\xff" * 99,
    ]
    for place in [*rng.integers(len(data), size=60), *range(len(data) - 16, len(data))]:
        byte = data[place] ^ 1 << int(rng.integers(8))
        changed += [
            data[:place] + bytes([byte]) + data[place + 1 :],
            data[:place] + data[place + 1 :],
        ]
    for other in changed:
        with pytest.raises(jf.InvalidProof):
            stark.verify(own.config, own.each("air"), other, own.each("public"), fixed=fixed)


def test_junk_of_many_heights_does_not_disturb_later_proofs():
    pair = case([counter(1), counter(1)]).config, [COUNTER.tables.air] * 2
    for k in range(80):
        with pytest.raises(jf.InvalidProof):
            stark.verify(*pair, bytes([k // 9, k % 9 * 3, 0, 0, 0, 0, 0]), [[5], [5]])
        with pytest.raises(jf.InvalidProof):
            COUNTER.verify(bytes([3, 0, 0, 0, 0]))
    assert COUNTER.verify(plonky3s("counter")) == (8,)


def test_a_word_plus_p_is_invalid():
    data = plonky3s("counter")
    word = int.from_bytes(data[1:5], "little") + KoalaBear.modulus
    with pytest.raises(jf.InvalidProof, match="not below p"):
        COUNTER.verify(data[:1] + word.to_bytes(4, "little") + data[5:])


@pytest.mark.parametrize("field", [jf.KoalaBear4, jf.BabyBear5, jf.Goldilocks2], ids=str)
@pytest.mark.parametrize("hides", [False, True])
def test_the_defaults_give_100_bits(field, hides):
    config = stark.Config(
        statements.PARAMS[field.base], zero_knowledge=hides, challenge_field=field
    )
    for degree, width, height in [(1, 1, 512), (3, 2000, 2**18), (7, 30, 2**20)]:
        air = jf.Air(lambda t, degree=degree: [t.row**degree - t.next], width=width)
        conjectured, proven = stark.security(config, air, [height])
        assert 100 <= conjectured < 104 and 50 < proven < conjectured


def test_things_are_stored_without_pickle():
    custom = dataclasses.replace(BATCH.config.params, internal_scale=2)
    for config in (BATCH.config, stark.Config(custom, zero_knowledge=True)):
        assert stark.Config.from_json(config.to_json()) == config
    fixed = BATCH.fixed()
    loaded = stark.Fixed.from_bytes(BATCH.config, BATCH.each("air"), fixed.to_bytes())
    commitment = stark.Commitment.from_json(loaded.commitment.to_json())
    assert_same(commitment.cap, fixed.commitment.cap)
    assert commitment.heights == (8, 8, None)
    for kind in (stark.Config, stark.Commitment):
        with pytest.raises(ValueError, match="no valid"):
            kind.from_json('{"format": 1}')


def test_impossible_statements():
    def lookups(function, **options):
        return [Table(jf.Air(function, width=1), [[0] * 64])]

    for message, wrong in {
        "power of two": case(counter(6)),
        "must be in a list": case(statements.sender(2)),
        "cannot have zero knowledge": case([statements.sender(64)], zero_knowledge=True),
        "at least 26 rows": case(counter(16), zero_knowledge=True),
        "would leave out a matrix": case([counter(1), counter(16)], cap_height=3),
        "more than 4 rows": case(counter(4), log_final_poly_len=2),
        "differ in length": case(lookups(lambda t: [jf.Send(1, t.row), jf.Receive(1, [1, 2])])),
        "reads a selector": case(lookups(lambda t: [jf.Send(1, t.row, t.is_first)])),
        "counts could wrap": case(lookups(lambda t: [jf.Send(1, t.row, bound=2**25)])),
        "so counts could wrap": case(lookups(lambda t: [jf.Receive(1, t.row, 2**25)])),
        "reach p": case(lookups(lambda t: [jf.Receive(1, t.row, t.row[0], bound=2**25)])),
        "only once": case(lookups(lambda t: [t.is_transition**2 * t.row * t.row])),
    }.items():
        with pytest.raises(ValueError, match=message):
            wrong.prove()
    with pytest.raises(ValueError, match=r"has 2\^24|limit of 2\^24"):
        stark.security(COUNTER.config, COUNTER.tables.air, [2**24])
    with pytest.raises(TypeError, match="zero_knowledge"):
        stark.Config(COUNTER.config.params)
    with pytest.raises(ValueError, match="no set for Plonky3"):
        stark.Config(jf.poseidon2.SP1_KOALABEAR, zero_knowledge=False)
    with pytest.raises(TypeError, match="pass fixed="):
        stark.verify(BATCH.config, BATCH.each("air"), b"", BATCH.each("public"))
