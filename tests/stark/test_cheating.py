"""Each cheating prover passes every check of the STARK's verifier but one."""

import pytest

import jaxfield as jf
from jaxfield import stark
from jaxfield.stark import encoding, prover
from jaxfield.stark.statement import statement_of
from jaxfield.stark.system import system_of
from tests.fri.test_commitment import lazy_grinder
from workloads.statements import STORED, Table, case

COUNTER, BATCH, _ = STORED.values()


def unchecked(own, run=prover.run):
    """The bytes of a prover that does not look at its trace."""
    system, fixed = system_of(own.config, own.each("air")), own.fixed()
    witnesses = stark._witnesses(system, own.each("trace"), own.each("public"), fixed)
    statement = statement_of(system, tuple(x.trace.shape[1] for x in witnesses))
    words, _ = run(statement, witnesses, fixed and fixed.tree, None, None)
    return encoding.write(statement, words[:-2].__array__())


def traced_again(*arguments):
    """Traces the prover afresh, so that it sees what a test has patched."""
    return prover.run.__wrapped__(*arguments)


def assert_caught(own, data, message):
    with pytest.raises(jf.InvalidProof, match=message):
        own.verify(data)


def test_a_broken_constraint():
    wrong = COUNTER._replace(tables=COUNTER.tables._replace(trace=[[5, 6, 7, 8, 9, 10, 11, 13]]))
    assert_caught(wrong, unchecked(wrong), "constraints of '_counter' do not hold")


def test_lookups_that_do_not_balance():
    receiver, *others = BATCH.tables
    wrong = BATCH._replace(tables=[receiver._replace(trace=[[2, 1, 1, 1, 0, 0, 0, 0]]), *others])
    assert_caught(wrong, unchecked(wrong), "lookups do not balance")


def tiny(function, trace):
    table = Table(jf.Air(function, width=1, name="tiny"), [trace])
    return case([table], lookup_proof_of_work_bits=2, ood_proof_of_work_bits=3)


def moved(t):
    return [jf.Send(1, t.row), jf.Receive(1, t.next)]


def test_a_false_terminal(monkeypatch):
    honest = prover._lookups

    def without_terminal(*arguments, **how):
        lookups = honest(*arguments, **how)
        return lookups._replace(terminal=lookups.terminal * 0)

    monkeypatch.setattr(prover, "_lookups", without_terminal)
    wrong = tiny(lambda t: [jf.Send(1, t.row), jf.Receive(1, t.next + 1)], [3, 4])
    assert_caught(wrong, unchecked(wrong, traced_again), "constraints of 'tiny' do not hold")


@pytest.mark.parametrize(("name", "bits"), [("lookup", 2), ("out-of-domain", 3)])
def test_no_work(name, bits, monkeypatch):
    own = tiny(moved, [3, 4])
    monkeypatch.setattr(jf.Challenger, "grind", lazy_grinder(bits))
    assert_caught(own, unchecked(own, traced_again), f"the {name} proof of work fails")


def test_a_witness_for_no_bits_is_zero():
    data = COUNTER.prove().to_bytes()
    assert_caught(COUNTER, data[:-4] + b"\1\0\0\0", "out-of-domain proof of work fails")


def test_a_transcript_that_opens_at_a_row(monkeypatch):
    """There both sides of the identity are zero, as the selectors divide by zero."""
    sample = jf.Challenger.sample

    def always_one(self, field, shape=(), **how):
        return sample(self, field, shape, **how)[0], field.ones(shape)

    data = COUNTER.prove().to_bytes()
    monkeypatch.setattr(jf.Challenger, "sample", always_one)
    assert_caught(COUNTER, data, "opening point is a row")
