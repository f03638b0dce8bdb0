"""Run by test_sharding.py in a process of its own, which has eight CPU devices."""

import functools
import math
import re

import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4
from tests.oracle import RUN_TIME_ERRORS, assert_same_words, random_arguments, random_array
from workloads.catalogue import ENTRIES

BATCHED = [
    name for name, entry in ENTRIES.items() if any(... in argument for argument in entry.arguments)
]
COLLECTIVE = re.compile(
    r"= (.*?) (?:all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)(?:-start)?\("
)


def mesh_of(kind):
    return jax.make_mesh((4, 2), ("x", "y"), axis_types=(kind, kind))


@pytest.fixture(params=[AxisType.Auto, AxisType.Explicit], ids=["auto", "explicit"])
def mesh(request):
    return mesh_of(request.param)


def run_sharded(function, arguments, specs, mesh):
    """Checks the result against one device, and gives the words that each collective delivers."""
    expected = function(*arguments)
    placed = [
        jax.device_put(jax.device_get(x), NamedSharding(mesh, spec))  # NumPy slices it, not XLA
        for x, spec in zip(arguments, specs, strict=True)
    ]
    with jax.set_mesh(mesh):
        compiled = jax.jit(function).lower(*placed).compile()
        assert_same_words(compiled(*placed), expected)
    shapes = [
        re.findall(r"\[([\d,]*)\]", types) for types in COLLECTIVE.findall(compiled.as_text())
    ]
    return [
        sum(math.prod(map(int, filter(None, shape.split(",")))) for shape in own) for own in shapes
    ]


def call_of(name, batch, n):
    entry = ENTRIES[name]
    types = entry.types(KoalaBear, KoalaBear4, batch, n)
    function = (
        entry.function
        if name == "View"
        else functools.partial(entry.function, implementation="ffi")
    )
    return entry, function, random_arguments(np.random.default_rng(0), types)


@pytest.mark.parametrize("name", BATCHED)
def test_sharded_batches_need_no_collective(name, mesh):
    entry, function, arguments = call_of(name, (4, 2), 16)
    specs = [P("x", "y") if ... in argument else P() for argument in entry.arguments]
    words = run_sharded(function, arguments, specs, mesh)
    flags = [1, 1] if name == "run_length_decode" else []  # whether any row's counts do not fit
    assert words == flags or name == "View"  # which flattens its operands


# Within a shard a reference is the program of one device. What can go wrong is the type of a loop's
# carry or of a branch, which lowering shows, so only these few are compiled as well.
REFERENCES_TO_RUN = {
    "inverse",
    "cumprod",
    "fuse",
    "mle.eval_at_point",
    "poly.ntt",
    "multiplicities",
}


@pytest.mark.parametrize("name", ENTRIES)
def test_every_function_in_a_callers_shard_map_and_vmap(name):
    mesh = mesh_of(AxisType.Explicit)
    entry, _, (first, *rest) = call_of(name, (), 8)
    stacked = jax.tree.map(lambda plane: np.stack([np.roll(plane, k) for k in range(8)]), first)
    axes, specs = (0, *[None] * len(rest)), (P(("x", "y")), *[P()] * len(rest))
    expected = jax.vmap(entry.function, axes)(stacked, *rest)

    def lowered(implementation):
        mapped = jax.vmap(functools.partial(entry.function, implementation=implementation), axes)
        local = jax.shard_map(mapped, mesh=mesh, in_specs=specs, out_specs=P(("x", "y")))
        return jax.jit(local).lower(*placed)

    with jax.set_mesh(mesh):
        placed = [jax.device_put(x, spec) for x, spec in zip([stacked, *rest], specs, strict=True)]
        kernel, reference = lowered("ffi"), lowered("reference")
        assert jax.tree.flatten(reference.out_info) == jax.tree.flatten(kernel.out_info)
        for program in [kernel] + [reference] * (name in REFERENCES_TO_RUN):
            assert_same_words(program.compile()(*placed), expected)


@pytest.mark.parametrize(
    "name",
    ["mle.eval_at_point", "poly.ntt", "mle.partial_lagrange", "sumcheck.prove", "Challenger"],
)
def test_a_sharded_vmap_needs_no_collective(name, mesh):
    _, function, (first, *rest) = call_of(name, (), 8)
    stacked = jax.tree.map(lambda plane: np.broadcast_to(plane, (4, 2, *plane.shape)), first)
    axes = (0, *[None] * len(rest))
    mapped = jax.vmap(jax.vmap(function, axes), axes)
    assert run_sharded(mapped, [stacked, *rest], [P("x", "y")] + [P()] * len(rest), mesh) == []


@pytest.mark.parametrize("specs", [(P("x"), P()), (P(), P("x")), (P(None, "y"), P("x"))], ids=str)
def test_updates_take_values_that_are_sharded_in_any_way(specs, mesh):
    def update(x, column):
        return x.at[:, 1].set(column).at[:, [3, 3]].add(column[:, None])

    types = [(KoalaBear, (8, 4)), (KoalaBear, (8,))]
    run_sharded(update, random_arguments(np.random.default_rng(0), types), specs, mesh)


def entries_specs(entry, first_axis, last_axis):
    def spec(argument):
        return P(
            *(first_axis if s is ... else last_axis if s == "n" else None for s in argument[1:])
        )

    return [spec(argument) for argument in entry.arguments]


# The most words in one exchange, with a batch of 2 and 8 shards.
SMALL_EXCHANGES = {
    "mle.eval_at_point": 64,
    "mle.eval_at_eq": 64,
    "vecdot": 64,
    "sum": 16,
    "poly.evaluate": 64,
    "merkle.commit": 128,
    "sumcheck.prove": 320,
    "sumcheck.round_polynomial": 128,
    **dict.fromkeys(
        [
            "mle.fold",
            "mle.fix_last_variable",
            "mle.fix_last_variables",
            "multiply",
            "inverse",
            "fuse",
            "swapaxes",
            "matmul",
        ],
        0,
    ),
}


@pytest.mark.parametrize("name", SMALL_EXCHANGES)
def test_sharded_entries_exchange_only_partial_results(name, mesh):
    entry, function, arguments = call_of(name, (2,), 2**12)
    words = run_sharded(function, arguments, entries_specs(entry, None, ("x", "y")), mesh)
    assert max(words, default=0) <= SMALL_EXCHANGES[name]


@pytest.mark.parametrize("name", ["mle.eval_at_point", "vecdot", "mle.fold"])
def test_uneven_lengths_on_both_axes_of_a_mesh(name, mesh):
    entry, function, arguments = call_of(name, (6,), 1000)
    assert (
        max(run_sharded(function, arguments, entries_specs(entry, "y", "x"), mesh), default=0)
        <= 256
    )


@pytest.mark.parametrize("name", [name for name in BATCHED if name not in SMALL_EXCHANGES])
def test_other_functions_stay_correct(name):
    entry, function, arguments = call_of(name, (2,), 16)
    run_sharded(function, arguments, entries_specs(entry, "y", "x"), mesh_of(AxisType.Explicit))


@pytest.mark.parametrize("name", ["sum", "prod", "mle.eval_at_point"])
def test_the_reference_on_sharded_entries(name, mesh):
    entry, _, arguments = call_of(name, (2,), 64)
    function = functools.partial(entry.function, implementation="reference")
    run_sharded(function, arguments, entries_specs(entry, None, "x"), mesh)


def test_eager_calls_keep_their_sharding(mesh, rng):
    table, point = random_array(rng, KoalaBear, (8, 64)), random_array(rng, KoalaBear4, (6,))
    placed = jax.device_put(table, NamedSharding(mesh, P("y", "x")))
    folded = jf.mle.fold(placed * placed, point[0])
    assert folded.planes[0].sharding.spec == P("y", "x")
    assert_same_words(folded, jf.mle.fold(table * table, point[0]))
    assert placed.tolist() == table.tolist()
    tree = jf.merkle.commit(jf.poseidon2.SP1_KOALABEAR, placed)
    assert_same_words(tree.commitment, jf.merkle.commit(tree.params, table).commitment)


def test_psum_and_failures_in_shard_map(mesh):
    def per_shard(x, shift):
        return jf.psum(jf.poly.ntt(x, shift=shift[0]), "x")

    run = jax.jit(jax.shard_map(per_shard, mesh=mesh, in_specs=P("x"), out_specs=P()))
    x, ones = jax.device_put((-KoalaBear.ones(4), KoalaBear.ones(4)), NamedSharding(mesh, P("x")))
    assert run(x, ones).tolist() == [2130706429]
    with jax.set_mesh(mesh), pytest.raises(RUN_TIME_ERRORS, match="distinct"):
        jax.jit(jf.poly.interpolate)(x, ones).block_until_ready()
