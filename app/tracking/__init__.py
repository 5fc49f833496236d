"""Follows upstream and the release branches, and records which branch has which fix."""
