"""Nonlinear autoregressions: kernels, networks and analogues."""
