"""Each pass of the compiler keeps the values of seeded random programs, on Python integers."""

import collections
import math

import numpy as np
import pytest

import jaxfield as jf
from jaxfield.programs import loops, plans, regular, sums, weights
from jaxfield.programs.graph import Graph
from jaxfield.programs.lists import Lists
from jaxfield.programs.slots import Slots
from jaxfield.programs.tracing import Tracer
from workloads import airs
from workloads.constraints import random_function

F, EF, P = jf.KoalaBear, jf.KoalaBear4, jf.KoalaBear.modulus
COLUMNS, SCALARS = 12, 40


def random_constraints(rng):
    """A few shapes, each on several sets of columns, with weights and sums of many kinds."""
    shapes = [random_function(rng, int(2 ** rng.uniform(0, 7)), 5) for _ in range(4)]
    picks = rng.integers([4, COLUMNS, COLUMNS, SCALARS, SCALARS, P], size=(30, 6)).tolist()
    horner = rng.integers(2)

    def function(x, s):
        total, values = s[0], []
        for shape, a, b, first, second, c in picks:
            values.append(shapes[shape](x[a], x[b] + c * (c % 3)) * [1, 2, -2, c][c % 4])
            term = values[-1] * (s[second] if c % 5 == 0 else 1) + values[c % len(values)] * (c % 2)
            total = total * s[1] + term if horner else total + s[first] * term
        return total, values

    return function


class Sample:
    """A traced program, a row for it, and what the function itself gives on that row."""

    def __init__(self, seed, is_folded):
        rng = np.random.default_rng(seed)
        function, tracer = random_constraints(rng), Tracer(F, 255)
        self.row, self.scalars = (rng.integers(P, size=n).tolist() for n in (COLUMNS, SCALARS))
        x = tracer.columns(F.zeros(), (COLUMNS - 2,)), tracer.columns(EF.zeros(), (2,))
        total, values = function(jf.concatenate(x), tracer.capture(EF.zeros(SCALARS)))
        self.program = tracer.finish([total] if is_folded else values)
        total, values = function(self.row, self.scalars)
        self.expected = [x % P for x in ([total] if is_folded else values)]

    def listed(self, kind, place):
        head, second = self.words[place : place + 2]
        pieces = np.reshape(self.words[place + 4 :][: 4 * head], (-1, 4))[:, :2].tolist()
        if kind == "quadratic":
            products = (self.listed("linear", a) * self.listed("linear", b) for a, b in pieces)
            return (self.listed("linear", second) + sum(products)) % P
        if head >> 31:
            return (self.row[head - 2**31] + second * pow(2, -32, P)) % P
        return (second + sum(self.row[x] * c for x, c in pieces)) * pow(2, -32, P) % P

    def value(self, kind, operands, data, scalars=None):
        if kind in ("linear", "quadratic"):
            return self.listed(kind, data[0])
        if kind in ("column", "scalar"):
            return (self.row if kind == "column" else scalars or self.scalars)[data[0]]
        if kind == "sum":
            return math.sumprod([*operands, 1], data) % P
        return math.sumprod(operands[::2], operands[1::2]) % P

    def nodes(self, form):
        values = []
        for kind, operands, data in form.nodes:
            values.append(self.value(kind, [values[x] for x in operands], data))
        return values

    def weight(self, weight):
        return sum(c * math.prod(self.scalars[s] ** e for s, e in m) for m, c in weight.items())

    def run(self, found, scalars=None):
        """Each output of some loops, with its target."""
        for loop in found:
            for numbers in map(iter, loop.units):
                values = []
                for kind, operands, data, *_ in loop.parts:
                    data = data if kind in ("sum", "multiply", "dot") else [None]
                    data = [next(numbers) if c is None else c for c in data]
                    operands = [values[x] for x in operands]
                    if kind == "output":
                        yield math.prod(operands) % P, data[0]
                    values.append(kind == "output" or self.value(kind, operands, data, scalars))


seeds = pytest.mark.parametrize("seed", range(12))


@seeds
def test_tracing(seed):
    sample, values = Sample(seed, seed % 2), []
    for kind, a, b in sample.program.steps:
        if kind in ("add", "subtract"):
            values.append((values[a] + values[b] * (1 if kind == "add" else -1)) % P)
        elif kind == "multiply":
            values.append(values[a] * values[b] % P)
        else:
            values.append(a if kind == "constant" else sample.value(kind, [], [a]))
    assert [values[x] for x in sample.program.outputs] == sample.expected
    assert len(set(sample.program.steps)) == len(sample.program.steps)


def test_equal_steps_are_shared_and_constants_folded():
    graph = Graph(7)
    x, y = graph.leaf("column", 0), graph.leaf("column", 1)
    assert graph.multiply(x, y) == graph.multiply(y, x) != graph.add(x, y)
    one = graph.multiply(graph.constant(3), graph.invert(graph.constant(10)))
    assert graph.multiply(graph.add(x, graph.subtract(one, one)), one) == x


@seeds
def test_sums(seed):
    sample = Sample(seed, seed % 2)
    form, roots = sums.as_sums(sample.program)
    values = sample.nodes(form)
    assert [values[x] for x in roots] == sample.expected
    steps = sample.program.outputs
    assert all(
        form.in_extension[x] <= sample.program.in_extension[y]
        for x, y in zip(roots, steps, strict=True)
    )


@seeds
@pytest.mark.parametrize("split", [weights.by_constraint, weights.by_product])
def test_weights(split, seed):
    sample = Sample(seed, True)
    form, [root] = sums.as_sums(sample.program)
    terms = split(form, root)
    values = sample.nodes(form)
    assert [sum(values[x] * sample.weight(w) for x, w in terms) % P] == sample.expected


@seeds
def test_loops_that_store(seed):
    sample = Sample(seed, False)
    stored = sorted(sample.run(plans.plan_rows(sample.program).loops), key=lambda pair: pair[1])
    assert [value for value, _ in stored] == sample.expected


@seeds
def test_loops_that_weigh(seed):
    sample = Sample(seed, True)
    for plan in (plans.plan_rows(sample.program), plans.plan_sum(sample.program, False)):
        scalars = [*sample.scalars, 1, *map(sample.weight, plan.weights)]
        outputs = [*sample.run(plan.loops, scalars)]
        total = sum(x * (scalars[k] if plan.is_weighted else 1) for x, k in outputs)
        assert [total % P] == sample.expected


@seeds
def test_common_factors_and_lists(seed):
    sample = Sample(seed, True)
    plan = plans.plan_sum(sample.program, False)
    own, others = regular.split(plan.form, plan.outputs)
    lists = Lists(plan.form, others)
    sample.words, scalars = lists.words, [*sample.scalars, 1, *map(sample.weight, plan.weights)]
    unweighted = [x._replace(target=SCALARS) if x.first == loops.UNWEIGHTED else x for x in own]
    outputs = sample.run(loops.find_loops(plan.form, unweighted + lists.outputs), scalars)
    assert [sum(x * scalars[k] for x, k in outputs) % P] == sample.expected


@seeds
def test_no_slot_is_taken_while_its_value_is_needed(seed):
    program = Sample(seed, False).program
    slots, held = Slots([step.operands for step in program.steps], program.outputs), {}
    for number, step in enumerate(program.steps):
        held[slots.take(number)] = number
        assert all(held[slots[x]] == x for x in step.operands)
        slots.release_operands(number)
    assert all(held[slots[x]] == x for x in program.outputs)
    assert slots.count < len(program.steps) / 2


def test_an_exported_graph_gets_its_loops_back():
    air, tracer = airs.exported("plonky3_keccak"), Tracer(F)
    folded, width = airs.on_one_table(air)
    program = tracer.finish([folded(tracer.columns(F.zeros(), (width,)), EF(3), F([]))])
    found = plans.plan_rows(program).loops
    kinds = collections.Counter(part.kind for loop in found for part in loop.parts)
    assert len(found) < 40 and kinds.total() < len(program.steps) / 20
    assert loops.work(found) < 6 * len(program.steps)


def test_terms_with_a_common_factor_become_one():
    tracer = Tracer(F, 3)
    x, w = tracer.columns(F.zeros(), (20, 3)), tracer.capture(EF.zeros((3, 20)))
    total = jf.sum(w[0] * x[:, 0] + w[1] * (x[:, 0] * x[:, 1]))
    total += jf.sum(w[2] * (x[:, 0] * x[:, 2]))
    plan = plans.plan_sum(tracer.finish([total]), False)
    own, others = regular.split(plan.form, plan.outputs)
    assert len(own) + len(others) <= len(plan.outputs) / 2
