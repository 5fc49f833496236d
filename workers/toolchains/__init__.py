"""Toolchains: the Python environments that hold the compiler a commit stands for."""

from workers.toolchains.confine import Confine, unconfined
from workers.toolchains.environment import provide
from workers.toolchains.recipe import Files, Recipe
from workers.toolchains.spec import from_spec

__all__ = ["Confine", "Files", "Recipe", "from_spec", "provide", "unconfined"]
