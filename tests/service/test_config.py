"""cherrygate.toml, as people write and save it."""

import re
from pathlib import Path

import pytest

from app.backports.models import Branch
from app.backports.rules import contracts_of
from app.config.file import load
from app.config.lowerings import Lowerings
from app.config.policy import Policy
from app.config.project import Project
from kernels.errors import InputError

MANUAL = Path(__file__).parents[2] / "docs/configuration.md"
LEAST = '[projects.lib]\nfork = "../fork"\nbranches = ["release/*"]\n'
LOWERINGS = LEAST + "[projects.lib.lowerings]\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "cherrygate.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return read


def test_line_endings_a_byte_order_mark_and_spaces_make_no_difference(read):
    saved = "\ufeff" + LEAST.replace('*"', '* "').replace('fork"', 'fork "').replace("\n", "  \r\n")
    assert read(saved) == read(LEAST)


@pytest.mark.parametrize("url", ["git@example.com:a/b.git", "https://example.com/a.git"])
def test_paths_start_at_the_file_and_urls_stay(read, tmp_path, url):
    project = read(f'{LEAST}upstream = "{url}"').project(None)
    assert (project.fork, project.upstream) == (str(tmp_path.parent / "fork"), url)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the key projects is missing"),
        ("projects = 3", "projects: Input should be a valid dictionary"),
        ("[projects.lib", "is not valid TOML"),
        (LEAST.encode("utf-16"), "is not in UTF-8"),
        (LEAST + "upstream = \u201cx\u201d\n", "'upstream = \\u201cx\\u201d'"),
        (LEAST.replace('"release/*"', ""), "branches must not be empty"),
        (LEAST.replace("branches", "brnaches"), "projects.lib.brnaches. Did you mean branches?"),
        (LEAST.replace("projects.", "project."), "unknown key project. Did you mean projects?"),
        (LEAST + "approvals = 1", "projects.lib.approvals belongs in another section"),
        (LEAST + 'name = "other"', "projects.lib.name"),
        (LEAST.replace('["release/*"]', '"release/*"'), "branches must be a list"),
        (LEAST.replace("lib", '"a/b"'), "must be one word"),
        (LEAST + 'policy.evidence = "any"', "policy.evidence: Input should be 'native' or"),
        (LEAST + 'head_branch = "pick/$fix"', "head_branch: it needs a fixed start"),
        (LEAST + 'head_branch = "re$branch/$fix"', "head_branch"),
        (LEAST + 'head_branch = "my picks/$branch/$fix"', "head_branch"),
        (LEAST + 'pins = [{path = "p", form = "commit", project = "x"}]', "pins x, which is not"),
        (LEAST + 'tracking.watch = [{labels = ["bug"]}]', "needs a github section"),
        (LEAST + 'branch."release/1".targets = ["sm_90"]', "there are no lowerings"),
        (LOWERINGS + 'targets = ["gfx492"]', "Unknown target 'gfx492'. Did you mean gfx942"),
        (LOWERINGS + 'targets = ["sm_90"]\nops = ["tnah"]', "Unknown op 'tnah'"),
        (LOWERINGS + 'targets = ["sm_90"]\nfrontends = ["file"]', "set both `table` and"),
    ],
)
def test_a_mistake_is_named_in_one_line(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        read(text)
    assert "\n" not in str(raised.value)


def test_branch_sections_change_only_the_keys_that_they_set(read):
    project = read(
        LOWERINGS
        + """
        targets = ["gfx942", "sm_90"]
        [projects.lib.policy]
        approvals = 2
        checks = ["ci"]
        [projects.lib.branch."release/1.*"]
        approvals = 0
        targets = ["gfx90a"]
        [projects.lib.branch."release/1.0"]
        frozen = true
        overrides = [{ op = "tl.rsqrt", subnormals = "flush", reason = "On purpose" }]
        """
    ).project("lib")
    oldest, older, newer = map(project.rules, ("release/1.0", "release/1.1", "release/2.0"))

    assert oldest.policy == Policy(checks=("ci",), frozen=True)
    assert newer.policy == Policy(checks=("ci",), approvals=2)
    assert [len(each.lowerings.overrides) for each in (oldest, older, newer)] == [1, 0, 0]
    assert (older.lowerings.targets, newer.lowerings.targets) == (("gfx90a",), ("gfx942", "sm_90"))


def test_our_own_head_branches_are_never_release_branches(read):
    project = read(LEAST.replace("release/*", "*")).project("lib")
    assert project.tracks("stable")
    assert not project.tracks(project.name_head("stable", "a" * 40))


def test_the_manual_has_every_key_and_its_examples_load(read):
    manual = MANUAL.read_text()
    keys = {*Project.model_fields, *Policy.model_fields, *Lowerings.model_fields} - {"name"}
    assert {key for key in keys if f"| `{key}` |" not in manual} == set()
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        assert read(example).projects


def test_a_verdict_depends_on_projects_that_are_pinned_through_others(idle_service):
    def contracts(llvm):
        pinning = 'pins = [{{ path = "pin", form = "commit", project = "{}" }}]\n'
        more = {"torch": pinning.format("triton"), "triton": pinning.format("llvm"), "llvm": llvm}
        idle_service.configure("".join(LEAST.replace("lib", name) + more[name] for name in more))
        return contracts_of(Branch(project="torch", name="release/1"))

    assert contracts("") == contracts("policy.approvals = 1\n")
    assert contracts("") != contracts('toolchain.irrelevant = ["*.cpp"]\n')
