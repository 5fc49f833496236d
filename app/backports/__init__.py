"""Fixes and their backports: models, state machine, pins and approval policy."""
