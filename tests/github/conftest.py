import pytest

from tests.github.harmless import active_in_markdown, active_in_title


@pytest.fixture
def hub(fake_github, idle_service):
    """A fork on the fake, and a service to start. Whatever the service says there must have
    been read by the test, and must ping nobody and close nothing."""
    from tests.github.hub import Hub

    hub = Hub(fake_github, idle_service)
    hub.create_fork()
    yield hub
    idle_service.stop()
    for repo in fake_github.repositories.values():
        comments = [comment for issue in repo.issues.values() for comment in issue.comments]
        comments = [comment for comment in comments if comment.login in fake_github.own_logins]
        pulls = [pull for pull in repo.pulls if pull.author in fake_github.own_logins]
        texts = [each.body for each in (*comments, *pulls)]
        texts += [run.output.get("summary", "") for run in repo.check_runs]
        assert [comment.body for comment in comments if not comment.read] == []
        assert [text for text in texts if active_in_markdown(text)] == []
        assert [pull.title for pull in pulls if active_in_title(pull.title)] == []
