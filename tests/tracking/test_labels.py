from sqlalchemy import select

from app.backports.models import Fix
from app.db import reading
from app.tracking import tasks
from tests.github.hub import section


def test_a_rule_watches_the_labels_of_squashed_and_merged_pull_requests(fake_github, idle_service):
    fork = fake_github.create_repository("acme/lib")
    fork.commit({}, "Cut", on="release/1.0", parents=[fork.commit({"a.txt": "a"}, "Start")])
    idle_service.configure(section("lib", fork, more="tracking.watch = [{labels = ['Bug']}]"))
    for method, label in ((None, None), ("squash", "bug"), ("merge", "bug"), ("squash", "docs")):
        if method:
            name = f"{method}-{label}"
            fork.commit({name: name}, name, on=name, parents=[fork.tips["main"]])
            pull = fork.open_pull(name, "main", name)
            pull.label(label)
            pull.merge(method)
        tasks.follow("lib")
        tasks.survey("lib")
    with reading() as session:
        subjects = session.scalars(select(Fix.subject).order_by(Fix.id)).all()
    assert subjects == ["squash-bug (#1)", "merge-bug"]
