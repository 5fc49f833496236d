"""The git commands with which a person resolves or merges a backport."""

import shlex

from app.backports.models import Backport
from app.git.pick import manual_commands


def resolving_commands(backport: Backport) -> list[str]:
    """How a person resolves a conflict in a clone whose `origin` is the fork."""
    commits = [*backport.prerequisites, *backport.fix.commits]
    head = backport.head_branch
    lease = f"--force-with-lease={head}:{backport.pushed_head or ''}"
    *picking, finishing = manual_commands(commits, f"origin/{backport.branch.name}", head)
    return [
        "git fetch --all",
        *picking,
        f"{finishing} &&",
        shlex.join(["git", "push", lease, "origin", head]),
    ]


def merging_commands(backport: Backport) -> list[str]:
    """Git refuses this push once the branch has moved on from the base that was gated."""
    return [
        shlex.join(["git", "fetch", "origin", backport.head_branch]),
        shlex.join(["git", "push", "origin", f"{backport.candidate}:{backport.branch.name}"]),
    ]
