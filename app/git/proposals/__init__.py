"""Proposed resolutions for what git could not merge. A person always reviews one."""
