"""Rule 1 of the gate: the toolchain is the candidate's, or there is none."""

import pytest

from app.backports.mirrors import mirror_of
from app.backports.pins.reading import read_pins
from app.backports.pins.resolve import resolve
from app.backports.pins.uploads import upload_wheel
from app.config.file import config
from app.jobs.store import artifact_store
from kernels.cache import cache_dir
from kernels.errors import InputError, UnavailableError
from tests.fixtures.repos import executable, submodule, symlink
from tests.fixtures.service import Fork
from tests.fixtures.toolchains import make_wheel
from workers.toolchains import Recipe, provide

INIT = "from triton.built import NATIVE\nPYTHON = 'first'\n"
SOURCES = {
    "python/triton/__init__.py": INIT,
    "python/triton/old.py": "",
    "lib/lower.cpp": "first",
    "README.md": "",
    "build.sh": executable(
        "#!/bin/sh\n"
        "echo \"NATIVE = '$(cat lib/lower.cpp)'\" > python/triton/built.py\n"
        "cd python; mkdir triton-1.dist-info; cd triton-1.dist-info; touch RECORD\n"
        "printf 'Metadata-Version: 2.1\\nName: triton\\nVersion: 1\\n' > METADATA\n"
        "printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > WHEEL; cd ..\n"
        'python -m zipfile -c "$CHERRYGATE_WHEELS/triton-1-py3-none-any.whl" *\n'
    ),
}
LAYOUT = """
[projects.triton.toolchain]
package = "triton"
python = { "python/triton" = "triton" }
irrelevant = ["*.md", "test/"]
native = ["*/generate.py"]
"""
RELEASED = LAYOUT + 'releases = { "v1.0" = "1.0" }\n'
BUILT = LAYOUT + 'build.command = "./build.sh"\n'
SHOW = "import triton; print(triton.NATIVE, triton.PYTHON)"


def wheel_files(native="first", init=INIT):
    built = f"NATIVE = {native!r}\n"
    return {"triton/__init__.py": init, "triton/old.py": "", "triton/built.py": built}


def python_says(word):
    return {"python/triton/__init__.py": INIT.replace("first", word)}


@pytest.fixture
def triton(tmp_path, index):
    fork = Fork(tmp_path, SOURCES, ["release/1"], name="triton")
    fork.upstream.git("tag", "v1.0", "main")
    fork.commit = lambda files: fork.repo.commit(files, on="release/1")
    index.publish("triton", "1.0", wheel_files())
    return fork


def recipe_of(commit, name="triton", **moved):
    project = config().project(name)
    mirror_of(project).fetch()
    recipe = resolve(project, commit, moved)
    return Recipe.model_validate_json(recipe.model_dump_json())


def toolchain_of(commit, name="triton", **moved):
    """Made as a worker makes it: from the recipe, and no file that it does not name."""
    recipe = recipe_of(commit, name, **moved)
    return provide(recipe, {name: artifact_store().get(name) for name in recipe.files})


def builds():
    return len(list(cache_dir("build-logs").iterdir()))


def test_irrelevant_changes_keep_the_released_wheel(triton, idle_service):
    idle_service.configure(triton.config(more=RELEASED))
    commit = triton.commit({"README.md": "News", "test/lower.cpp": "", "test/a.py": ""})
    assert recipe_of(commit) == Recipe(requirements=("triton==1.0",))


def test_python_files_are_added_replaced_and_removed(triton, idle_service, run_in):
    idle_service.configure(triton.config(more=RELEASED))
    released = triton.repo.sha("release/1")
    # The same length as before, so that stale bytecode could pass for it.
    files = python_says("other") | {"python/triton/old.py": None, "python/triton/a/new.py": ""}
    listing = (
        f"{SHOW}; from importlib.util import find_spec\n"
        "print([name for name in ('old', 'a') if find_spec('triton.' + name)])"
    )
    assert run_in(toolchain_of(triton.commit(files)), listing) == "first other\n['a']"
    assert run_in(toolchain_of(released), listing) == "first first\n['old']"


@pytest.mark.parametrize(
    "files",
    [
        {"lib/lower.cpp": "second"},
        {"lib/lower.cpp": None},
        {"setup.py": ""},
        {"python/triton/generate.py": ""},
        {"python/triton/driver.c": ""},
        {"python/triton/old.py": symlink("../../lib/lower.cpp")},
        {"llvm": submodule("1" * 40)},
    ],
    ids=str,
)
def test_a_change_that_needs_a_build_never_gets_an_older_wheel(triton, idle_service, files):
    idle_service.configure(triton.config(more=RELEASED))
    triton.commit(files)
    later = triton.commit(python_says("second"))
    with pytest.raises(UnavailableError, match=f"differs from the nearest one in {min(files)},"):
        recipe_of(later)


def test_a_wheel_that_is_not_of_its_commit_is_not_overlaid(triton, idle_service, index, run_in):
    index.publish("triton", "1.0", wheel_files(init=INIT + "# rewritten by the build\n"))
    idle_service.configure(triton.config(more=RELEASED))
    with pytest.raises(UnavailableError, match=r"triton/__init__\.py in the triton wheel is not"):
        run_in(toolchain_of(triton.commit(python_says("second"))), SHOW)


def test_an_upload_serves_its_commit_and_python_changes(triton, idle_service, run_in, tmp_path):
    def upload(commit, native):
        wheel = make_wheel(tmp_path, "pytorch-triton-rocm", "1.0", wheel_files(native))
        service.act(upload_wheel, config().project("triton"), commit, wheel.name, wheel)

    service = idle_service.configure(triton.config(more=RELEASED))
    uploaded = triton.commit({"lib/lower.cpp": "second"})
    upload(uploaded[:10].upper(), "mistake")
    upload(uploaded, "second")
    assert run_in(toolchain_of(uploaded), SHOW) == "second first"
    assert run_in(toolchain_of(triton.commit(python_says("third"))), SHOW) == "second third"
    with pytest.raises(UnavailableError, match="Have CI upload"):
        recipe_of(triton.commit({"lib/lower.cpp": "fourth"}))


@pytest.mark.parametrize(
    ("package", "commit", "message"),
    [
        ("torch", "tip", "not a wheel of triton"),
        ("triton", "release/1", "not a commit's hash"),
        ("triton", "1" * 40, "No remote has"),
    ],
)
def test_a_wrong_upload_is_refused(triton, idle_service, tmp_path, package, commit, message):
    service = idle_service.configure(triton.config(more=RELEASED))
    wheel = make_wheel(tmp_path, package, "1.0", {})
    commit = triton.repo.sha("release/1") if commit == "tip" else commit
    with pytest.raises(InputError, match=message):
        service.act(upload_wheel, config().project("triton"), commit, wheel.name, wheel)


def test_a_build_is_shared_until_what_it_depends_on_changes(triton, idle_service, run_in):
    idle_service.configure(triton.config(more=BUILT))
    start = triton.repo.sha("release/1")
    change = {"lib/lower.cpp": "second", ".gitattributes": "lib export-ignore\n"}
    candidate = triton.commit(change)
    assert run_in(toolchain_of(candidate), SHOW) == "second first"
    assert run_in(toolchain_of(triton.commit(python_says("third"))), SHOW) == "second third"
    squashed = triton.repo.commit(change | {"README.md": "News"}, on="other", parents=[start])
    assert toolchain_of(squashed).key == toolchain_of(candidate).key
    assert builds() == 1
    assert run_in(toolchain_of(start), SHOW) == "first first"
    assert builds() == 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ('{ command = "echo $HINT$SECRET; false | cat; echo on", env.HINT = "why" }', "1 .*\nwhy$"),
        ('{ command = "git rev-parse --short HEAD >&-; git ls-files -s llvm" }', "0 wheels.*\n160"),
        ('{ command = "sleep 600 & sleep 600", minutes = 0.005 }', "limit of 0.005 minutes"),
        ("""{ command = "python -c 'bytearray(10**9)'", memory_gb = 0.2 }""", "(?s)GB.*MemoryEr"),
    ],
    ids=["fails", "no wheel", "time", "memory"],
)
def test_a_failed_build_says_why(triton, idle_service, run_in, monkeypatch, build, message):
    monkeypatch.setenv("SECRET", "leaked")
    idle_service.configure(triton.config(more=f"{LAYOUT}build = {build}"))
    with pytest.raises(UnavailableError, match=message):
        run_in(toolchain_of(triton.commit({"llvm": submodule("1" * 40)})), SHOW)
    assert builds() == 1


@pytest.fixture
def torch(tmp_path, triton):
    files = {"triton.txt": triton.repo.sha("release/1")[:12].upper() + "\r\n"}
    fork = Fork(tmp_path, files, ["release/2"], name="torch")
    fork.pins = 'pins = [{ path = "triton.txt", form = "commit", project = "triton" }]\n'
    return fork


def test_a_commit_pin_stands_for_that_commits_wheel(triton, torch, idle_service, run_in):
    idle_service.configure(triton.config(more=RELEASED) + torch.config(more=torch.pins))
    mirror_of(config().project("triton")).fetch()
    start, newer = torch.repo.sha("release/2"), triton.commit(python_says("second"))
    assert run_in(toolchain_of(start, "torch"), SHOW) == "first first"
    assert run_in(toolchain_of(start, "torch", triton=newer), SHOW) == "first second"
    assert read_pins(config().project("torch"), start) == {"triton": triton.repo.sha("main")}


@pytest.mark.parametrize(
    ("pinned", "content", "message"),
    [
        (RELEASED, None, "has no triton.txt"),
        (RELEASED, "1" * 40, "which is not one commit of triton"),
        ("", "tip", "Nothing says how a commit of triton becomes a wheel"),
    ],
    ids=["no file", "unknown commit", "no toolchain"],
)
def test_a_pin_that_leads_nowhere_is_an_error(
    triton, torch, idle_service, pinned, content, message
):
    idle_service.configure(triton.config(more=pinned) + torch.config(more=torch.pins))
    content = triton.repo.sha("main") if content == "tip" else content
    with pytest.raises((InputError, UnavailableError), match=message):
        recipe_of(torch.repo.commit({"triton.txt": content}, on="release/2"), "torch")


def test_pytorch_is_never_judged_with_a_triton_that_it_does_not_pin(torch, idle_service):
    idle_service.configure(torch.config(more='toolchain.preset = "pytorch"'))
    with pytest.raises(InputError, match="which Triton"):
        recipe_of(torch.repo.sha("main"), "torch")
