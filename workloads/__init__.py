"""Calls and constraints that the tests and the benchmarks share."""
