"""A wide constraint set ends in a linear layer: matrices, differences and powers of a challenge.

That layer is a weighted sum of its inputs, whose weights are the same in every row. So a prover can
work them out once, and then spend one product on each input.
"""

from __future__ import annotations

import dataclasses
import functools

from jaxfield.programs.program import LEAVES, Program, Step


@dataclasses.dataclass(frozen=True)
class LinearLayer:
    """`layer` has the layer's inputs as its columns. `weighted` equals the whole program, given a
    weight for each input and then a constant as further extension scalars.
    """

    layer: Program
    weighted: Program


@functools.lru_cache(maxsize=64)
def linear_layer(program: Program) -> LinearLayer:
    steps = program.steps
    last_column: list[int] = []  # the step of the latest column that a step depends on, or -1
    inputs = set()
    for position, (kind, a, b) in enumerate(steps):
        columns = (
            [position if kind == "column" else -1]
            if kind in LEAVES
            else [last_column[a], last_column[b]]
        )
        last_column.append(max(columns))
        if kind in ("column", "multiply") and min(columns) >= 0:
            inputs.add(position)
    in_layer = program.needed(program.outputs[0], known=inputs)
    # In this order, a column's terms are close together and few values wait.
    terms = sorted(inputs.intersection(in_layer), key=lambda step: (last_column[step], step))
    as_columns = {step: Step("column", number) for number, step in enumerate(terms)}
    layer = dataclasses.replace(
        program.only(in_layer, as_columns), extension_columns=(False,) * len(terms), degree=1
    )
    return LinearLayer(layer, _weighted_sum(program, terms))


def _weighted_sum(program: Program, terms: list[int]) -> Program:
    first_weight = program.extension_scalars
    steps, total = [Step("extension", first_weight + len(terms))], 0
    places: dict[int, int] = {}
    for number, term in enumerate(terms):
        for position in program.needed(term, known=places):
            if position not in places:
                places[position] = len(steps)
                steps.append(program.steps[position].moved(places))
        weight = len(steps)
        steps += [
            Step("extension", first_weight + number),
            Step("multiply", places[term], weight),
            Step("add", total, weight + 1),
        ]
        total = weight + 2
    return dataclasses.replace(
        program,
        steps=tuple(steps),
        outputs=(total,),
        extension_scalars=first_weight + len(terms) + 1,
    )
