"""Measurements, each beside its peer or baseline."""
