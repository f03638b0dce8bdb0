"""Small statements that between them use every feature of a STARK."""

import json
from typing import NamedTuple

import numpy as np

import jaxfield as jf
from jaxfield import poseidon2

PARAMS = {
    jf.KoalaBear: poseidon2.PLONKY3_KOALABEAR,
    jf.BabyBear: poseidon2.PLONKY3_BABYBEAR,
    jf.Goldilocks: poseidon2.PLONKY3_GOLDILOCKS,
}
GRINDS = [f"{name}_proof_of_work_bits" for name in ("lookup", "ood", "batch", "commit", "query")]


class Table(NamedTuple):
    air: jf.Air
    trace: list
    public: tuple = ()
    fixed: list | None = None


def _counter(t):
    yield t.is_first * (t.row[0] - t.public[0])
    yield t.is_transition * (t.next[0] - t.row[0] - 1)


def _squares(t):
    yield (t.row[0] * t.periodic[0]) ** 2 + t.fixed_next[0] - t.row[1]
    yield t.is_last * t.fixed_next[0]


def _sender(t):
    a, b, _ = t.row
    yield t.row[2] ** 3 - t.row[2]
    yield from [jf.Send("pairs", [a, b]), jf.Send(7, a), jf.Receive("pairs", [b, a]), jf.Send(7, b)]


def counter(n):
    return Table(jf.Air(_counter, width=1, num_public=1), [[*range(5, 5 + n)]], (5,))


def squares(n):
    air = jf.Air(_squares, width=2, fixed_width=1, periodic=[[2, 3]])
    values = [(i * (2 + i % 2)) ** 2 + (i + 1) % n for i in range(n)]
    return Table(air, [[*range(n)], values], fixed=[[*range(n)]])


def sender(n):
    """It sends each number below n twice on bus 7, and takes it off once.

    Only JSON can give its local bus and its exclusive group.
    """
    document = json.loads(jf.Air(_sender, width=3).to_json())
    a, b, flag, one, other = range(len(document["nodes"]), len(document["nodes"]) + 5)
    document["nodes"] += [
        ["row", 0],
        ["row", 1],
        ["row", 2],
        ["constant", "1"],
        ["subtract", one, flag],
    ]
    for kind, bus, value, more in [
        ("send", "pairs", a, {"local": True}),
        ("receive", "pairs", b, {"local": True}),
        *(("receive", 7, a, {"exclusive": {"group": 0, "flag": x}}) for x in (flag, other)),
    ]:
        document["lookups"].append(
            {"kind": kind, "bus": bus, "values": [value], "multiplicity": one} | more
        )
    rows = np.arange(n)
    return Table(
        jf.Air.from_json(json.dumps(document)), np.array([rows, rows[::-1], rows % 2]).tolist()
    )


def receiver(n, numbers):
    air = jf.Air(
        lambda t: [jf.Receive(7, t.fixed, t.row[0])], width=1, fixed_width=1, name="receiver"
    )
    return Table(air, [[int(i < numbers) for i in range(n)]], fixed=[[*range(n)]])


class Case(NamedTuple):
    """One table, or for a batch a list."""

    config: jf.stark.Config
    tables: Table | list[Table]

    def each(self, name):
        if isinstance(self.tables, Table):
            return getattr(self.tables, name)
        return [getattr(table, name) for table in self.tables]

    @property
    def listed(self):
        return [self.tables] if isinstance(self.tables, Table) else self.tables

    def fixed(self):
        if any(table.fixed for table in self.listed):
            return jf.stark.commit_fixed(self.config, self.each("air"), self.each("fixed"))
        return None

    def prove(self, **how):
        arguments = map(self.each, ("air", "trace", "public"))
        return jf.stark.prove(self.config, *arguments, fixed=self.fixed(), **how)

    def verify(self, data):
        fixed = self.fixed()
        arguments = self.each("air"), data, self.each("public")
        return jf.stark.verify(self.config, *arguments, fixed=fixed and fixed.commitment)


def case(tables, field=jf.KoalaBear4, **options):
    defaults = {"zero_knowledge": False, "log_blowup": 1, "num_queries": 5} | dict.fromkeys(
        GRINDS, 0
    )
    return Case(
        jf.stark.Config(PARAMS[field.base], challenge_field=field, **defaults | options), tables
    )


EVERY_OPTION = {name: bits for bits, name in enumerate(GRINDS, 2)}
EVERY_OPTION |= {"max_log_arity": 2, "log_final_poly_len": 1, "cap_height": 2, "log_blowup": 2}

# Their proofs by Plonky3 are stored for the tests.
STORED = {
    "counter": case(counter(8), query_proof_of_work_bits=4, max_log_arity=2),
    "batch": case([receiver(8, 4), squares(8), sender(4)], **EVERY_OPTION),
    "hiding": case(counter(32), zero_knowledge=True, max_log_arity=3),
}
OTHERS = {
    "one_row": case(counter(1)),
    "squares": case(squares(2), jf.BabyBear5),
    "goldilocks": case([receiver(2, 2), counter(1), sender(2)], jf.Goldilocks2),
    "quintic": case([counter(4)], jf.KoalaBear5, cap_height=5),
    "hiding_batch": case(
        [squares(32), counter(64)],
        jf.BabyBear4,
        zero_knowledge=True,
        num_random_codewords=5,
        max_log_arity=6,
        cap_height=1,
    ),
}
