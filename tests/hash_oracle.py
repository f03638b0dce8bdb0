"""Poseidon2 and the transcript on Python integers."""

import numpy as np

from jaxfield import poseidon2

SETS = [
    poseidon2.SP1_KOALABEAR,
    poseidon2.PLONKY3_KOALABEAR,
    poseidon2.PLONKY3_BABYBEAR,
    poseidon2.PLONKY3_GOLDILOCKS,
]
MAT4 = np.array([[2, 3, 1, 1], [1, 2, 3, 1], [1, 1, 2, 3], [3, 1, 1, 2]], object)


def custom_set(field, width, sbox_degree=3):
    """With random constants, and Plonky3's transcript."""

    def draw(*shape):
        return np.random.default_rng(shape).integers(field.modulus, size=shape, dtype=np.uint64)

    rounds = draw(2, width), draw(5), draw(3, width)
    return poseidon2.Parameters("mine", field, sbox_degree, draw(width), 1, *rounds, True, True)


def permute(params, state):
    p, degree = params.field.modulus, params.sbox_degree

    def external(s):
        groups = s.reshape(-1, 4) @ MAT4.T
        return (groups + groups.sum(0)).ravel() % p

    s = external(np.array(state, object))
    for constants in params.initial_constants:
        s = external((s + np.array(constants, object)) ** degree)
    for constant in params.partial_constants:
        s[0] = (s[0] + constant) ** degree
        s = params.internal_scale * (s.sum() + np.array(params.internal_diagonal, object) * s) % p
    for constants in params.final_constants:
        s = external((s + np.array(constants, object)) ** degree)
    return s.tolist()


def hash(params, row):
    state = [0] * params.width
    for start in range(0, len(row), params.rate):
        chunk = list(row[start : start + params.rate])
        state = permute(params, chunk + state[len(chunk) :])
    return state[: params.rate]


def compress(params, left, right):
    return permute(params, [*left, *right])[: params.rate]


class Transcript:
    """With buffers for inputs and outputs, as the provers have it."""

    def __init__(self, params):
        self.params, self.state, self.inputs, self.outputs = params, [0] * params.width, [], []

    def duplex(self):
        rate, count = self.params.rate, len(self.inputs)
        state = self.inputs + self.state[count:]
        if self.params.name != "SP1_KOALABEAR" and count:
            state[count:rate] = [0] * (rate - count)
            state[rate] += count
        self.state = permute(self.params, state)
        self.inputs, self.outputs = [], self.state[:rate]

    def observe(self, values):
        for value in values:
            self.inputs, self.outputs = [*self.inputs, value], []
            if len(self.inputs) == self.params.rate:
                self.duplex()

    def sample(self):
        if self.inputs or not self.outputs:
            self.duplex()
        *self.outputs, value = self.outputs
        return value
