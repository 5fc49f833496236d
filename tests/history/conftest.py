import pytest

from app.git.history.presence import History
from tests.fixtures.repos import Repo, numbered

OTHER = "Bo Backporter <bo@example.com>"


class Story(Repo):
    """`main` and `release`, which both start with two numbered files."""

    def __init__(self, path):
        super().__init__(path)
        self.start = self.commit({"src/a.txt": numbered(40), "src/b.txt": numbered(40)}, "Start")
        self.branch("release")

    def edit(self, message, *, on="main", path="src/a.txt", more=None, **lines):
        """Replace lines of a file, as in `edit("Fix", l3="new")`."""
        old = self.read(on, path).decode().split("\n")
        new = (lines.get(f"l{number}", line) for number, line in enumerate(old, 1))
        author = {} if on == "main" else {"author": OTHER}
        return self.commit({path: "\n".join(new), **(more or {})}, message, on=on, **author)

    def history(self, *fixes, on="release"):
        return History(self.open(), fixes, [self.sha(on)], self.sha("main"))

    def presence(self, fix, on="release"):
        """The answer must not depend on whether upstream is named."""
        tip = self.sha(on)
        found = self.history(fix, on=on).presence(tip)[fix]
        assert History(self.open(), [fix], [tip]).presence(tip)[fix].state == found.state
        return found


@pytest.fixture(autouse=True)
def _empty_index(tmp_path, monkeypatch):
    monkeypatch.setenv("CHERRYGATE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "story.git")
