"""The messages of the commits that a pick writes."""

import re
from collections.abc import Sequence

from app.git.objects import Commit

PROPOSAL_TRAILER = "Resolution-proposed-by: cherrygate"
_FROM_GIT = ("Signed-off-by: ", "(cherry picked from commit ")
_TRAILER = re.compile(r"[A-Za-z0-9-]+[ \t]*:")


def pick_message(source: Commit, methods: Sequence[str] = ()) -> str:
    """The source's message with the origin line, placed as `git cherry-pick -x` places it."""
    message = source.message.rstrip()
    added = [f"{PROPOSAL_TRAILER} ({', '.join(methods)})"] if methods else []
    added.append(f"(cherry picked from commit {source.sha})")
    gap = "\n" if _ends_in_trailers(message) else "\n\n"
    return (message + gap + "\n".join(added)).lstrip("\n") + "\n"


def _ends_in_trailers(message: str) -> bool:
    """Git's rule: all of the last paragraph, or a quarter of it if git wrote one of its lines."""
    _, *paragraphs = re.split(r"\n\s*\n", message)
    if not paragraphs:
        return False
    lines = [line for line in paragraphs[-1].split("\n") if line[0] not in " \t#"]
    trailers = [line for line in lines if _TRAILER.match(line) or line.startswith(_FROM_GIT)]
    if any(line.startswith(_FROM_GIT) for line in trailers):
        return 4 * len(trailers) >= len(lines)
    return 0 < len(trailers) == len(lines)
