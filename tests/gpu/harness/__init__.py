"""This package is the plumbing that the GPU tests and the benchmarks share."""
