"""A made-up fork, and three fixes sent to the real service."""
