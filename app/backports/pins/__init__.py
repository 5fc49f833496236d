"""Pins, and the toolchain that a commit stands for."""
