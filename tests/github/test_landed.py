import pytest

from app.backports.mirrors import mirror_of
from app.config.file import config
from app.github.landed import resolve
from app.github.references import pull_reference
from kernels.errors import InputError
from tests.fixtures.repos import numbered
from tests.github.hub import section


@pytest.fixture
def upstream(fake_github):
    upstream = fake_github.create_repository("up/stream", installed=False)
    upstream.branch("fix", upstream.commit({"a": numbered()}, "Start"))
    return upstream


@pytest.fixture
def landed(fake_github, upstream, idle_service):
    """The subjects of what a pull request of upstream landed."""
    idle_service.configure(section("lib", fake_github.create_repository("our/fork"), upstream))
    project = config().project("lib")

    def subjects(name):
        commits = resolve(project, pull_reference(name)).commits
        assert upstream.git("rev-list", *commits, "^main") == ""
        return [commit.subject for commit in mirror_of(project).repo.commits(commits)]

    return subjects


@pytest.fixture(params=[True, False], ids=["2022 API", "no merge_commit_sha"])
def _any_version(request, fake_github):
    fake_github.names_merge_commits = request.param


def two_commits(upstream):
    upstream.commit({"a": numbered(l2="one")}, "One", on="fix")
    upstream.commit({"a": numbered(l2="one", l15="two")}, "Two", on="fix")
    upstream.commit({"other": "1\n"}, "Unrelated")
    return upstream.open_pull("fix")


@pytest.mark.usefixtures("_any_version")
@pytest.mark.parametrize(
    ("method", "subjects"),
    [("squash", ["Fix it (#1)"]), ("rebase", ["One", "Two"]), ("merge", ["One", "Two"])],
)
def test_each_way_of_merging_and_a_deleted_branch(upstream, landed, method, subjects):
    pull = two_commits(upstream)
    pull.merge(method)
    upstream.delete_branch("fix")
    upstream.commit({"other": "2\n"}, "Later")
    assert landed(f"{pull.url}/files") == subjects


@pytest.mark.parametrize(
    ("method", "subject"), [("squash", "Fix it (#1)"), ("merge", "Merge pull request #1")]
)
def test_a_branch_with_merges_from_main_is_one_commit(upstream, landed, method, subject):
    pull = two_commits(upstream)
    parents = [upstream.sha("fix"), upstream.sha("main")]
    upstream.commit({"other": "1\n"}, "Merge main", on="fix", parents=parents)
    upstream.commit({"b": "3\n"}, "Three", on="fix")
    pull.merge(method)
    assert landed("#1") == [subject]


def test_a_squash_that_equals_the_last_commit_is_not_counted_back(upstream, landed):
    upstream.commit({"b": "try\n"}, "Try", on="fix")
    upstream.commit({"b": None}, "Undo", on="fix")
    upstream.commit({"c": "real\n"}, "Real", on="fix")
    for number in range(3):
        upstream.commit({"other": f"{number}\n"}, "Unrelated")
    upstream.open_pull("fix").merge("squash")
    assert landed("up/stream#1") == ["Fix it (#1)"]


@pytest.mark.parametrize(
    ("method", "subjects"), [("squash", ["Fix it (#1)"]), ("rebase", ["One", "Two"])]
)
def test_a_file_that_main_renamed_meanwhile(upstream, landed, method, subjects):
    pull = two_commits(upstream)
    upstream.commit({"a": None, "moved": numbered()}, "Rename")
    pull.merge(method)
    assert landed("#1") == subjects


def test_it_refuses_when_unsure(upstream, landed):
    pull = two_commits(upstream)
    pull.mark_merged(upstream.commit({"a": numbered(l15="two")}, "Only a part"), "maintainer")
    with pytest.raises(InputError, match="Cannot tell"):
        landed("#1")


def test_more_commits_than_github_lists(upstream, landed):
    script = "".join(
        f"commit refs/heads/fix\ncommitter A <a@example.com> {n} +0000\ndata <<.\n{n}\n.\n"
        + ("from refs/heads/main\n" if n == 0 else "")
        + f"M 644 inline b\ndata <<.\n{n}\n.\n"
        for n in range(260)
    )
    upstream.git("fast-import", "--quiet", stdin=script.encode())
    upstream.notice_pushes("maintainer")
    upstream.open_pull("fix").merge("merge")
    assert landed("#1") == [str(n) for n in range(260)]


def test_a_pull_request_from_another_repository(fake_github, upstream, landed):
    theirs = fake_github.create_repository("ada/stream", installed=False)
    theirs.git("fetch", upstream, "main:main")
    theirs.commit({"b": "1\n"}, "One")
    theirs.commit({"b": "2\n"}, "Two")
    upstream.open_pull("main", source=theirs, by="ada").merge("rebase")
    del fake_github.repositories["ada/stream"]
    assert landed("#1") == ["One", "Two"]


def test_a_fast_forward(upstream, landed):
    upstream.commit({"b": "1\n"}, "One", on="fix")
    upstream.commit({"b": "2\n"}, "Two", on="fix")
    upstream.open_pull("fix")
    upstream.branch("main", "fix")
    assert landed("#1") == ["One", "Two"]


def test_closed_but_landed_reverted_and_landed_again(upstream, landed):
    upstream.branch("gh/ada/1/base")
    upstream.commit({"b": "1\n"}, "Draft", on="fix")
    pull = upstream.open_pull("fix", base="gh/ada/1/base")
    upstream.commit({"b": "1\n"}, f"First\n\nPull Request resolved: {pull.url}")
    upstream.commit({"b": None}, f"Revert\n\nReverted {pull.url} on behalf of a bot")
    upstream.commit({"b": "2\n"}, f"Second\n\nPull Request resolved:\n{pull.url}\nApproved by: x")
    upstream.commit({"c": "1\n"}, f"Another\n\nPull Request resolved: {pull.url}0")
    pull.close()
    assert landed(pull.url) == ["Second"]


def test_what_has_not_landed_is_refused(upstream, landed):
    pull = two_commits(upstream)
    with pytest.raises(InputError, match="not landed yet"):
        landed("#1")
    pull.close()
    for name, reason in [("#1", "was closed"), ("#9", "no pull request"), ("a/b#1", "neither")]:
        with pytest.raises(InputError, match=reason):
            landed(name)
