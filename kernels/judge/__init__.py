"""Holds a lowering's results to its contract, input by input."""
