"""Plonky3's polynomial commitment: commit to matrices, open them at points, and verify that."""

from jaxfield.fri.layout import Parameters, Proof
from jaxfield.fri.prover import commit, open
from jaxfield.fri.verifier import verify

__all__ = ["Parameters", "Proof", "commit", "open", "verify"]
