"""Writes the commit that moves a pin together with its companion files."""

import base64
import hashlib
from functools import lru_cache

import httpx

from app.backports.mirrors import mirror_of
from app.backports.pins import forms
from app.backports.pins.followers import Link
from app.backports.pins.reading import version_at
from app.git.edits import commit_files, default_committer
from app.git.objects import SUBMODULE, Entry
from app.git.repository import Repository
from kernels.errors import UnavailableError


def move_pin(repo: Repository, parent: str, link: Link, new: str) -> str:
    """The same move on the same parent gives the same commit."""
    pin = link.pin
    files: dict[str, bytes | Entry] = {}
    swaps = {link.commit: new}
    if pin.form == "submodule":
        files[pin.path] = Entry(SUBMODULE, new)
    else:
        content = forms.write(pin, repo.read_file(parent, pin.path) or b"", new)
        if pin.archive and (old_sum := forms.read_checksum(pin, content)):
            new_sum = _checksum(pin.archive.replace("{commit}", new))
            content = forms.write_checksum(pin, content, new_sum)
            swaps |= {old_sum: new_sum, _integrity(old_sum): _integrity(new_sum)}
        files[pin.path] = content
    for path in pin.companions:
        if companion := repo.read_file(parent, path):
            for before, after in swaps.items():
                companion = companion.replace(before.encode(), after.encode())
            files[path] = companion
    if pin.version_file and (version := version_at(link.pinned, new)):
        stated = repo.read_file(parent, pin.version_file)
        files |= {} if stated is None else {pin.version_file: forms.write_version(stated, version)}
    # The other project's subjects stay out: their issue numbers would mean something else here.
    message = f"Move the {pin.subject} pin to {new[:12]}\n\nThis brings in {link.commit}..{new}."
    time = mirror_of(link.pinned).repo.commit(new).committer.time
    return commit_files(
        repo, parent, files, message, committer=default_committer(repo)._replace(time=time)
    )


@lru_cache(maxsize=64)
def _checksum(url: str) -> str:
    checksum = hashlib.sha256()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=120) as response:
            for chunk in response.raise_for_status().iter_bytes():
                checksum.update(chunk)
    except httpx.HTTPError as error:
        raise UnavailableError(
            f"The pin's `archive` could not be downloaded ({type(error).__name__})."
        ) from None
    return checksum.hexdigest()


def _integrity(checksum: str) -> str:
    """The same SHA-256 as Bazel's modules spell it."""
    return "sha256-" + base64.b64encode(bytes.fromhex(checksum)).decode()
