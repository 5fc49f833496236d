"""Mirrors, picks, conflict proposals and the history index. No database, no HTTP."""
