"""Compile and sweep jobs as the service keeps them: queued, leased to a worker, and ended."""
