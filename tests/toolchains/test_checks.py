import pytest

from app.backports.mirrors import mirror_of
from app.backports.pins.checks import pin_problems
from app.config.file import config
from tests.fixtures.service import Fork

PINS = """pins = [
    { path = "pin", form = "commit", project = "triton", version_file = "version" },
    { path = "requirements.txt", form = "requirement", package = "numpy" },
]"""


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"pin": "{next}", "version": "3.5.1"}, None),
        ({"requirements.txt": "numpy==2.10"}, None),
        ({"pin": "{next}"}, "version says 3.5.0, but the pinned commit is of 3.5.1"),
        ({"version": "3.6.0"}, "version says 3.6.0, but the pinned commit is of 3.5.0"),
        ({"version": "<<<<<<< ours\n3.5.0\n"}, "version holds conflict markers"),
        ({"pin": "{before}"}, "pin moves backwards"),
        ({"pin": "{unmerged}"}, "is on no release branch of triton"),
        ({"pin": "1" * 40}, "not one commit of triton"),
        ({"pin": None}, "The pin pin is removed"),
        ({"requirements.txt": "numpy==2.1"}, "moves numpy backwards, from 2.9 to 2.1"),
    ],
    ids=str,
)
def test_a_doubtful_change_to_a_pin_is_named(tmp_path, idle_service, change, problem):
    triton = Fork(tmp_path, {"VERSION": "3.5.0"}, ["release/3.5"], "triton")
    commits = {"before": triton.repo.sha("main")}
    pinned = triton.repo.commit({"a": "a"}, on="release/3.5")
    commits["unmerged"] = triton.repo.commit({"b": "b"}, on="pull", parents=[pinned])
    commits["next"] = triton.repo.commit({"VERSION": "3.5.1"}, on="release/3.5")
    files = {"pin": pinned, "version": "3.5.0", "requirements.txt": "numpy==2.9"}
    torch = Fork(tmp_path, files, ["release/2.9"], "torch")
    files = {path: text and text.format(**commits) for path, text in change.items()}
    candidate = torch.repo.commit(files, on="release/2.9")
    versioned = 'toolchain.version_source = "VERSION"'
    idle_service.configure(triton.config(more=versioned) + torch.config(more=PINS))
    project = config().project("torch")
    mirror_of(project).fetch("fork")

    found = pin_problems(project, torch.repo.sha("main"), candidate)

    assert [problem in each for each in found] == ([True] if problem else []), found
