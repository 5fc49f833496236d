"""A stateful GitHub on loopback, backed by real repositories."""

from tests.github.fake.server import FakeGitHub

__all__ = ["FakeGitHub"]
