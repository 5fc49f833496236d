"""Turns expressions into kernels with a toolchain's own compiler."""
