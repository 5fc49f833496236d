"""Front ends: which Triton expression a branch uses for an op."""
